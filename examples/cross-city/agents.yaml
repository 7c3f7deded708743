# Scripted agents for workflow.yaml. To use real ones, replace --mock with --agents.
agents:
  - name: East Agent
    skills: [diagnose]
    extensions: [Task-T]
    steps:
      - progress: Reading optical power
      - delay: 400ms
      - data: { fault: false, finding: All ports are up }

  - name: West Agent
    skills: [diagnose]
    extensions: [Task-T, Negotiation-T]
    steps:
      - propose:
          information:
            items: [{ name: Access port }]
      - progress: Reading optical power
      - delay: 700ms
      - data: { fault: true, finding: No light on port W-7 }

  - name: Repair Agent
    skills: [reroute]
    steps:
      - progress: Switching paths
      - delay: 500ms
      - artifact: The line is up on its protection path
