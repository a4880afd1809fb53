"""Pydantic's errors in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from .text import clip, quoted, suggest

_MOST_FAULTS = 1000


def explain_invalid(error: ValidationError, model: type[BaseModel], noun: str = "key") -> Iterator[str]:
    """One sentence for each thing that was wrong, with its place and the nearest valid spelling."""
    if error.error_count() > _MOST_FAULTS:
        # Pydantic returns all of its errors or none, and describing this many would take many seconds.
        yield f"{error.error_count():,} things are wrong, which is too many to list. Check the shape of the whole."
        return
    for item in error.errors(include_url=False):
        path = item["loc"]
        place = clip(".".join(map(str, path)), 100)
        if item["type"] == "extra_forbidden":
            yield f'unknown {noun} "{place}". {suggest(str(path[-1]), _keys_at(model, path[:-1]))}'
        elif item["type"] == "missing":
            yield f'"{place}" is required.'
        elif item["type"] == "literal_error":
            choices = item["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            yield f'"{place}" cannot be {quoted(item["input"])}. {suggest(str(item["input"]), choices)}'
        elif item["type"] == "value_error":
            yield (f'"{place}": ' if place else "") + f"{item['ctx']['error']}."
        else:
            message = "Input should be an object" if item["type"] == "model_type" else item["msg"]
            yield (f'"{place}": ' if place else "") + f"{message}, not {quoted(item['input'])}."


def _keys_at(model: type[BaseModel], path: tuple[int | str, ...]) -> Mapping[str, Any]:
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    for position, step in enumerate(path):
        if step in fields:
            inner = _model_in(fields[str(step)].annotation)
            return _keys_at(inner, path[position + 1 :]) if inner else {}
    return fields


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
