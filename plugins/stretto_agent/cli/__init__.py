"""The commands `chat`, `agent` and `trace`."""
