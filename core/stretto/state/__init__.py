"""What is derived from the event log. Only `reducers` changes it, one event at a time."""
