"""One score over many problems that the agent has not seen. See docs/yardstick.md."""
