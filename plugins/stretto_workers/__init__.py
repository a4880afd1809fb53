"""Puts pending work on an executor's queues, and does it on workers."""
