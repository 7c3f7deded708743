name: Check a private line
steps:
  - name: measure
    subtasks:
      - { agent: East, skill: measure, description: Measure the east end }
      - { agent: West, skill: measure, description: Measure the west end }
    next: [{ step: compare }]
  - name: compare
    type: SelfLoop
    subtasks: [{ agent: Host, description: Pick the worse end }]
    next: [{ step: repair, condition: the line loses too much light }]
  - name: repair
    subtasks: [{ agent: Field, skill: repair, description: Clean the connector }]
