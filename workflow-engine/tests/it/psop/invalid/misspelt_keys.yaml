steps:
  - name: diagnose
    subtask: [{ agent: RAN Agent, description: Look }]
    next:
      - { step: repair, conditon: a fault was found }
      - { step: report, when: all is well }
  - name: repair
    Type: AnySuccess
    tasks: [{ agent: RAN Agent, description: Mend }]
    nxt: [{ step: report }]
  - name: report
    type: AnySucess
    context-from: [diagnose]
    colour: red
