"""One kit for each hook."""

from .adapters import AdapterContract
from .assistants import CheckContract, GuardContract
from .cleanups import CleanupContract
from .content import PackContract, ValidatorContract
from .executors import ExecutorContract
from .hooks import HookContract
from .libraries import PackLibraryContract
from .lights import LightContract
from .listeners import ObserverContract, VetoContract
from .models import ModelContract
from .operations import CommandContract, OperationContract
from .patterns import PatternContract
from .routes import RouteContract
from .runners import RunnerContract
from .schedulers import SchedulerContract
from .stores import StoreContract
from .tools import ToolSourceContract
from .transports import TransportContract
from .work import ActionContract, ConditionContract
from .workspaces import WorkspaceContract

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
