steps:
  - { name: first, next: [{ step: left }, { step: right }] }
  - { name: left, context_from: [frist, right, left] }
  - { name: right, contextFrom: ["*", first, end] }
