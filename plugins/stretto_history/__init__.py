"""A run's graph, its nodes in full, and its artifacts' revisions."""
