"""A checkout of a snapshot, in which a check loads that code and leaves the person's environment alone."""
