steps:
  - name: "a\"] --> b\nclick s0 href \"x\""
    subtasks: [{ agent: "<b>RAN</b> #1; &amp;", description: Look }]
    next:
      - step: "`**end**`"
        condition: "%%{init: {}}%% |loss| > 3 \e[2J fa:fa-car $$x$$"
  - name: "`**end**`"
