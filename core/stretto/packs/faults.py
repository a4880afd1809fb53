"""What is wrong with a pack."""


class Fault(str):
    """A sentence, which knows the node that it is about, so that an editor can mark it."""

    node: str | None
    cause: str

    def __new__(cls, place: str, cause: str, node: object = None) -> "Fault":
        fault = super().__new__(cls, f"{place}: {cause}")
        fault.cause = cause
        fault.node = node if isinstance(node, str) else None
        return fault
