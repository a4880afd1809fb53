"""The commands. Each is a function of its name that takes a Session, and may return an exit status."""
