"""Projects, their runs, settings and requests to a person."""
