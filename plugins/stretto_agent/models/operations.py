"""Listing and changing the profiles."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NotRequired

from pydantic import Field, ValidationError
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from stretto_hookspecs import Call, StrettoError, add_page, save_file

from ..keys import FILE
from ..profiles import Profiles, Strict, api_of, faults, load

_LOCK_SECONDS = 20


class Entry(TypedDict):
    name: str
    default: bool
    api: str
    model: str
    baseUrl: str | None
    keyEnv: str | None
    #: Whether that variable is set where the engine runs.
    keySet: bool
    contextWindow: int | None
    settings: dict[str, Any]
    prices: dict[str, float] | None


class Entries(TypedDict):
    models: list[Entry]
    apis: list[str]
    nextOffset: NotRequired[int]


class Page(Strict):
    offset: int = Field(0, ge=0)


class Query(Strict):
    name: str | None = None


class Removal(Strict):
    name: str = Field(min_length=1)


class Change(Removal):
    api: str | None = Field(None, description="openai (the default) or anthropic")
    model: str | None = Field(None, description="The endpoint's name for the model")
    base_url: str | None = None
    key_env: str | None = Field(None, description="The environment variable that holds the key; never the key")
    context_window: int | None = None
    settings: dict[str, Any] | None = Field(None, description="Laid over the present ones")
    prices: dict[str, Any] | None = Field(None, description="input and output, in US dollars for a million tokens")
    default: bool = False


def model_list(call: Call, args: Page) -> Entries:
    profiles = load(call.data_dir)
    result = Entries(models=[], apis=sorted(call.host.models))
    entries = (_entry(profiles, name) for name in profiles.models)
    add_page(result, "models", entries, args.offset, paged=call.paged)
    return result


def model_read(call: Call, args: Query) -> Entry:
    profiles = load(call.data_dir)
    name = profiles.resolve(args.name)
    api_of(call.host, profiles.models[name])
    return _entry(profiles, name)


def model_set(call: Call, args: Change) -> Entry:
    with _locked(call.data_dir):
        saved = _as_saved(load(call.data_dir))
        old = saved["models"].get(args.name, {})
        given = args.model_dump(exclude_unset=True, exclude={"name", "default"})
        new = old | {to_camel(key): value for key, value in given.items()}
        if args.settings is not None:
            new["settings"] = old.get("settings", {}) | args.settings
        saved["models"][args.name] = {key: value for key, value in new.items() if value is not None}
        try:
            profiles = Profiles.model_validate(saved | ({"default": args.name} if args.default else {}))
        except ValidationError as error:
            raise StrettoError("invalid_arguments", f"{' '.join(faults(error))} Nothing was changed.") from None
        api_of(call.host, profiles.models[args.name])
        _save(call.data_dir, profiles)
    return _entry(profiles, args.name)


def model_remove(call: Call, args: Removal) -> Entries:
    with _locked(call.data_dir):
        profiles = load(call.data_dir)
        del profiles.models[profiles.resolve(args.name)]
        if profiles.default == args.name:
            profiles.default = None
        _save(call.data_dir, profiles)
    return model_list(call, Page(offset=0))


def _entry(profiles: Profiles, name: str) -> Entry:
    profile = profiles.models[name]
    used = profile.for_api()
    return {
        "name": name,
        "default": name == profiles.default,
        "api": profile.api,
        "model": used.model,
        "baseUrl": used.base_url,
        "keyEnv": used.key_env,
        "keySet": bool(used.key_env and os.environ.get(used.key_env, "").strip()),
        "contextWindow": profile.context_window,
        "settings": dict(used.settings),
        "prices": profile.prices.model_dump() if profile.prices else None,
    }


def _as_saved(profiles: Profiles) -> dict[str, Any]:
    return profiles.model_dump(by_alias=True, exclude_none=True)


@contextmanager
def _locked(data_dir: Path) -> Iterator[None]:
    from filelock import FileLock

    try:
        with FileLock(data_dir / f".{FILE}.lock", timeout=_LOCK_SECONDS):
            yield
    except OSError as error:
        raise StrettoError("os_error", f"{FILE} cannot be changed: {error}. Mend that and try again.") from error


def _save(data_dir: Path, profiles: Profiles) -> None:
    save_file(data_dir / FILE, f"{json.dumps(_as_saved(profiles), indent=2, ensure_ascii=False)}\n".encode())
