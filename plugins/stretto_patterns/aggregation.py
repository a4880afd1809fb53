"""The action by which a pattern is shown what its members did."""
