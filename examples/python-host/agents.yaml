agents:
  - name: East
    skills: [measure]
    steps: [{ data: { site: east, lossDb: 0.4 } }]
  - name: West
    skills: [measure]
    steps: [{ data: { site: west, lossDb: 7.5 } }]
  - name: Field
    skills: [repair]
    steps: [{ artifact: The connector is clean }]
