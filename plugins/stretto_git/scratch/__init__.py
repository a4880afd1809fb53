"""Copies of the code, in which a command loads that code and leaves the person's environment alone."""
