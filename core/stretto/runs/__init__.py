"""The rules of a run that need the world: artifacts, judging, dispatches, settings."""
