steps:
  - name: a
    subtasks:
      - { description: Look }
      - { agent: RAN Agent }
      - { agent: RAN Agent, input: { text: a, data: 1 } }
      - { agent: RAN Agent, input: { text: " " } }
      - { agent: RAN Agnet, description: Look }
      - { agent: Billing, description: Look }
      - { agent: RAN Agent, skill: diagnosis, description: Look }
