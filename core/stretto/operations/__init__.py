"""The operations that the core offers through every interface."""
