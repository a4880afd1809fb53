"""Harmonia's schema dialect."""
