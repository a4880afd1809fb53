"""The two built-in schema dialects. Each imports its parser on first use."""
