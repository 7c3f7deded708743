steps:
  - { name: root }
  - { name: own, next: [{ step: own }] }
  - { name: a, next: [{ step: b }] }
  - { name: b, next: [{ step: c }] }
  - { name: c, next: [{ step: end }, { step: a, condition: again }] }
