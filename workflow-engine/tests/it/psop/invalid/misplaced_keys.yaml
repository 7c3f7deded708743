steps:
  - name: diagnose
    subtasks:
      - agent: RAN Agent
        description: Look
        next:
          - step: approve
  - name: approve
    next:
      - step: repair
    condition: the network is at fault
  - name: repair
    next:
      - { step: end, 条件: the line is up }
