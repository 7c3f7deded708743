# What to send and how to decide, so that workflow.yaml runs with no code.
tasks:
  - skill: diagnose
    task_t:
      template: Task-T/network-layer/private-line-complaint/v1
      language: en-US
      slots:
        task_object: "Service name: East-West 0042"
        task_context: "Category: private line interruption. OSS event number: 7301. {{ intent }}"

  - step: merge
    outputs:
      - fault: "{{ upstream.diagnose_east.data.fault or upstream.diagnose_west.data.fault }}"
        east: "{{ upstream.diagnose_east.data.finding }}"
        west: "{{ upstream.diagnose_west.data.finding }}"

  - step: repair
    text: "{{ instruction }}. East: {{ upstream.merge.data.east }}. West: {{ upstream.merge.data.west }}."

routes:
  # To have a person approve the repair, put `decide: ask` in place of this `cel`.
  - condition: The network is at fault
    cel: data.fault
  - condition: The network is healthy
    cel: "!data.fault"

proposals:
  - kind: information
    decide: accept
    values: { Access port: W-7 }
