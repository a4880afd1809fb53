"""The event log, the store under it, and those who follow it."""
