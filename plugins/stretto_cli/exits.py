"""Exit statuses. A process ended by a signal exits with 128 and the signal's number, as a shell would report it."""

OK = 0
FAILED = 1
NEEDS_PERSON = 3
INTERRUPTED = 130
CLOSED_PIPE = 141
