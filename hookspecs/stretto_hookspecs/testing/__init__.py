"""Contract tests for plugins: subclass a kit, and give it a `provider` fixture. They need pytest."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .kits import (
        ActionContract,
        AdapterContract,
        CheckContract,
        CleanupContract,
        CommandContract,
        ConditionContract,
        ExecutorContract,
        GuardContract,
        HookContract,
        LightContract,
        ModelContract,
        ObserverContract,
        OperationContract,
        PackContract,
        PackLibraryContract,
        PatternContract,
        RouteContract,
        RunnerContract,
        SchedulerContract,
        StoreContract,
        ToolSourceContract,
        TransportContract,
        ValidatorContract,
        VetoContract,
        WorkspaceContract,
    )

__all__ = [
    "ActionContract",
    "AdapterContract",
    "CheckContract",
    "CleanupContract",
    "CommandContract",
    "ConditionContract",
    "ExecutorContract",
    "GuardContract",
    "HookContract",
    "LightContract",
    "ModelContract",
    "ObserverContract",
    "OperationContract",
    "PackContract",
    "PackLibraryContract",
    "PatternContract",
    "RouteContract",
    "RunnerContract",
    "SchedulerContract",
    "StoreContract",
    "ToolSourceContract",
    "TransportContract",
    "ValidatorContract",
    "VetoContract",
    "WorkspaceContract",
]


def __getattr__(name: str) -> Any:
    # The kits are imported late, once pytest is running, so that it can explain their failed assertions.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    kits = f"{__name__}.kits"
    if kits not in sys.modules:
        import_module("pytest").register_assert_rewrite(kits)
    return getattr(import_module(kits), name)
