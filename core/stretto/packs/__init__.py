"""Workflow packs: their format, how they are read, and what makes one faulty."""
