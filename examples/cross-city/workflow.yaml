# A private line between two cities is down. Each city's agent looks at its own end, the host
# merges the findings, and the line is repaired only if the network is at fault.
name: Cross-city line repair
steps:
  - name: diagnose_east
    subtasks:
      - { agent: East Agent, skill: diagnose, description: Diagnose the east end of the line }
    next:
      - step: merge

  - name: diagnose_west
    subtasks:
      - { agent: West Agent, skill: diagnose, description: Diagnose the west end of the line }
    next:
      - step: merge

  - name: merge
    step_type: SelfLoop
    subtasks:
      - { agent: Host, description: Merge the two diagnoses }
    next:
      - { step: repair, condition: The network is at fault }
      - { step: end, condition: The network is healthy }

  - name: repair
    subtasks:
      - { agent: Repair Agent, skill: reroute, description: Move the line to its protection path }
