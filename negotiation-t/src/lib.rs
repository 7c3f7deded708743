//! Host and agent state machines of the Negotiation-T extension to A2A.
