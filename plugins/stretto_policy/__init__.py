"""A run's rules for its roles, as data from which a guard can judge a tool call with no engine at hand."""

from stretto_hookspecs import Operation, hookimpl

_OPERATIONS = {
    "run_policy": "What each role of a run may write and run.",
    "work_scope": "Where a dispatch or a role works, and what it may do. Its cost does not grow with the run.",
}


@hookimpl
def stretto_operations() -> list[Operation]:
    return [
        Operation.deferred(
            f"stretto_policy.operations:{name}",
            name=name,
            description=description,
            access="worker",
            group="admin",
            read_only=True,
            shared=True,
        )
        for name, description in _OPERATIONS.items()
    ]
