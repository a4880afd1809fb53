"""Slow work, done outside transactions under a lease: at least once, and never again once finished."""
