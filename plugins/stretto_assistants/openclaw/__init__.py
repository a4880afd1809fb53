"""OpenClaw: set up through its config and a JavaScript plugin, and launched with `agent --local`."""
