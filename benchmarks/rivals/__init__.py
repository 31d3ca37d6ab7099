"""What the agent is measured against. No rival runs the agent."""
