name: Repair
step:
  - name: a
