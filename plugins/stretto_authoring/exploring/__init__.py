"""Walks a pack with the real machine, to find its faults before a token is spent."""
