card:
  name: Concierge
  description: Answers greetings itself and hands trips to a travel agent
store: memory
limits:
  delegate_timeout_seconds: 60
