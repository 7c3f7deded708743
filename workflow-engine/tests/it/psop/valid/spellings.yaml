name: Spellings
description:
uid: 7
tags: [ignored]
steps:
  - name: 1
    type: any_success
    subtasks:
      - agent: RAN Agent
        status: pending
        input: { text: null, data: { z: -31.50, a: [1e3] } }
    next: [{ step: local, condition: null }]
  - name: local
    type: AllSuccess
    stepType: SELF-LOOP
    contextFrom: 1
    subtasks: [{ agent: Host, skill: merge, description: Merge, input: null }]
    next:
      - { step: last, condition: 故障 }
      - step: endNode
  - name: last
    step_type: ""
    subtasks:
    next:
    layer:
    context_from: "*"
