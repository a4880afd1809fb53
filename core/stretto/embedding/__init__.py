"""The typed API for host applications: a thin door onto the operations."""
