"""One kit for each hook."""

from .adapters import AdapterContract
from .assistants import CheckContract, GuardContract
from .content import PackContract, ValidatorContract
from .lights import LightContract
from .listeners import ObserverContract, VetoContract
from .operations import CommandContract, OperationContract
from .stores import StoreContract
from .transports import TransportContract
from .work import ActionContract, ConditionContract

__all__ = [
    "ActionContract",
    "AdapterContract",
    "CheckContract",
    "CommandContract",
    "ConditionContract",
    "GuardContract",
    "LightContract",
    "ObserverContract",
    "OperationContract",
    "PackContract",
    "StoreContract",
    "TransportContract",
    "ValidatorContract",
    "VetoContract",
]
