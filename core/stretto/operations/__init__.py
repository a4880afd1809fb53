"""The operations that the core offers to every door."""
