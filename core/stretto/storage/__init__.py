"""The event log and the store under it."""
