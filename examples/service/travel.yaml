agents:
  - name: Travel
    steps:
      - progress: Looking for flights
      - ask: Which city?
      - complete: a window seat on flight 7
