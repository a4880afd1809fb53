"""The one path that every call takes: find the operation, validate, check rights, ask the vetoes, run the handler."""

import errno
import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from stretto_hookspecs import (
    Caller,
    Operation,
    StrettoError,
    Work,
    clip,
    count_json_values,
    describe_error,
    explain_invalid,
    quoted,
    suggest,
)

from ..common import limits
from ..work.manager import WorkManager
from .call import CoreCall, NeedsPerson

logger = logging.getLogger("stretto")
_UNWRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT)


class Invoker:
    def __init__(self, work: WorkManager) -> None:
        self._work = work
        self._catalog = work.services.ledger.catalog

    def call(
        self, name: str, arguments: Mapping[str, Any] | None, caller: Caller, paged: bool, work: Work | None = None
    ) -> dict[str, Any]:
        providers = self._catalog.plugins.providers
        operation = providers.operations.get(name)
        if operation is None:
            hint = suggest(str(name), providers.operations)
            raise StrettoError(
                "unknown_operation", f"There is no operation {quoted(name)}. {hint}{providers.failed_plugins_note}"
            )
        call = CoreCall(self._work, operation, caller, paged, work)
        try:
            call.arguments = _validate(operation, arguments or {})
            call.check_access()
            if providers.has_vetoes and name != "plugin_list":
                providers.check_vetoes(call.as_request())
            result = operation.handler(call, call.arguments)
            if isinstance(result, BaseModel):
                return result.model_dump(mode="json", by_alias=True)
            if not isinstance(result, dict):
                raise TypeError(f"its handler must return a model or a dict, not {type(result).__name__}")
            return result
        except NeedsPerson as need:
            raise call.explain(call.ask_person(need.summary), arguments) from None
        except StrettoError as error:
            call.explain(error, arguments)
            raise
        except (Exception, SystemExit) as error:
            logger.debug("%s crashed", name, exc_info=True)
            raise call.explain(_crash(name, error, call.data_dir), arguments) from error


def _crash(operation: str, error: BaseException, data_dir: Path) -> StrettoError:
    """A data folder that is full or read-only is nobody's fault, whichever of its files is the first to show it."""
    if isinstance(error, OSError) and error.errno in _UNWRITABLE and Path(str(error.filename)).is_relative_to(data_dir):
        return StrettoError(
            "store_unavailable",
            f"{error.filename} cannot be written ({error.strerror}). Check the disk's free space and the folder's "
            "permissions, and call again.",
        )
    return StrettoError(
        "internal",
        f"{operation} failed ({describe_error(error)}). This is a fault in the engine or a plugin; please report it.",
    )


def _validate(operation: Operation, arguments: Mapping[str, Any]) -> BaseModel:
    if isinstance(arguments, dict) and len(arguments) > limits.ARGUMENTS:
        message = f"{operation.name} was given {len(arguments):,} arguments. Give only those that it takes."
        raise StrettoError("invalid_arguments", message)
    try:
        return operation.input.model_validate(arguments)
    except ValidationError as first:
        error = first
    # Clients send null for what they leave out, JSON in a string for a list or an object, and parsed JSON for a string.
    mended = dict(arguments) if isinstance(arguments, Mapping) else {}
    for item in error.errors(include_url=False) if error.error_count() <= limits.ARGUMENTS else ():
        key, value = str(item["loc"][0]) if len(item["loc"]) == 1 else "", item["input"]
        if key in mended and value is None:
            del mended[key]
        elif (
            key in mended
            and item["type"] in ("list_type", "dict_type", "model_type", "model_attributes_type")
            and isinstance(value, str)
        ):
            with suppress(ValueError, RecursionError):
                if count_json_values(value.encode(), limits.JSON_VALUES) <= limits.JSON_VALUES:
                    mended[key] = json.loads(value)
        elif key == "content" and item["type"] == "string_type":
            with suppress(TypeError, ValueError, RecursionError):
                mended[key] = json.dumps(value, ensure_ascii=False, indent=2)
    try:
        return operation.input.model_validate(mended if isinstance(arguments, Mapping) else arguments)
    except ValidationError as second:
        faults = clip(" ".join(explain_invalid(second, operation.input, "argument")), 900)
        raise StrettoError("invalid_arguments", f"{operation.name}: {faults} Correct this and call again.") from None
