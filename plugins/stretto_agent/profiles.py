"""Named model profiles, kept in `<data>/models.json`."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from stretto_hookspecs import Host, Message, ModelApi, ModelProfile, ModelReply, ModelRequest, StrettoError, Tool

from .keys import FILE

HOW_TO_ADD = "Add one with `stretto model set NAME --model MODEL [--api API] [--base-url URL] [--key-env VARIABLE]`."
#: What a profile reads its key from if it names neither an endpoint nor a variable.
_MAKERS_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
_LONGEST_VARIABLE = 64


def _endpoint(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address or " " in url or not url.isprintable():
        raise ValueError("it must be an address such as http://127.0.0.1:8080/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("it must hold no password or query; put a key in an environment variable")
    return url


def _variable(name: str) -> str:
    # Upper case only, since most keys that are pasted here by mistake would otherwise pass as a name.
    if not (name.isascii() and name.isidentifier() and name.isupper() and len(name) <= _LONGEST_VARIABLE):
        raise ValueError("it must be the upper-case name of an environment variable, not the key itself")
    return name


def _name(name: str) -> str:
    if not 0 < len(name) <= 64 or not all(letter.isalnum() or letter in "._-:" for letter in name):
        raise ValueError("a profile's name has 1 to 64 letters, digits, dots, colons, hyphens or underscores")
    return name


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False)


class Settings(Strict):
    temperature: float | None = Field(None, ge=0)
    top_p: float | None = Field(None, ge=0, le=1)
    max_tokens: int | None = Field(None, gt=0)
    seed: int | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    stop_sequences: list[str] | None = None
    parallel_tool_calls: bool | None = None
    thinking: bool | Literal["minimal", "low", "medium", "high", "xhigh"] | None = None
    cache: bool | None = None
    timeout: float | None = Field(None, gt=0)
    max_retries: int | None = Field(None, ge=0, le=20)
    extra_body: dict[str, Any] | None = None


class Prices(Strict):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class Profile(Strict):
    model_config = ConfigDict(alias_generator=to_camel, str_strip_whitespace=True)

    api: str = "openai"
    model: str = Field(min_length=1, max_length=200)
    base_url: Annotated[str, Field(max_length=500), AfterValidator(_endpoint)] | None = None
    key_env: Annotated[str, AfterValidator(_variable)] | None = None
    context_window: int | None = Field(None, ge=256)
    settings: Settings | None = None
    prices: Prices | None = None

    def for_api(self) -> ModelProfile:
        return ModelProfile(
            model=self.model,
            base_url=self.base_url,
            key_env=self.key_env or (None if self.base_url else _MAKERS_VARIABLES.get(self.api)),
            settings=self.settings.model_dump(exclude_none=True) if self.settings else {},
        )


class Profiles(Strict):
    default: str | None = None
    models: dict[Annotated[str, AfterValidator(_name)], Profile] = {}

    @model_validator(mode="after")
    def _settle_default(self) -> "Profiles":
        if self.default is None and len(self.models) == 1:
            (self.default,) = self.models
        elif self.default is not None and self.default not in self.models:
            raise ValueError('"default" must name one of the profiles in "models"')
        return self

    def resolve(self, name: str | None) -> str:
        """The name of the profile that is meant; None means the default one."""
        known = ", ".join(list(self.models)[:20])
        if not self.models:
            raise StrettoError("model_not_set_up", f"No model profile is set up. {HOW_TO_ADD}")
        if (name := name or self.default) is None:
            how = f"Choose one of {known} with `stretto model set NAME --default`."
            raise StrettoError("model_not_set_up", f"No model profile is the default. {how}")
        if name not in self.models:
            near = get_close_matches(name[:100].lower(), self.models, n=1)
            hint = f'Did you mean "{near[0]}"?' if near else f"Known: {known}. {HOW_TO_ADD}"
            raise StrettoError("unknown_model", f"There is no model profile {json.dumps(name[:100])}. {hint}")
        return name


@dataclass(frozen=True, kw_only=True)
class Model:
    """A profile that is ready to be asked."""

    name: str
    api: ModelApi
    profile: ModelProfile
    context_window: int | None = None
    prices: Prices | None = None

    def complete(
        self,
        messages: Sequence[Message],
        tools: Sequence[Tool] = (),
        *,
        on_text: Callable[[str | None], object] | None = None,
        on_wait: Callable[[str], object] | None = None,
        cancelled: Callable[[float], bool] | None = None,
    ) -> ModelReply:
        """As `ModelApi.complete`, at the profile's own prices if it has any."""
        reply = self.api.complete(
            ModelRequest(
                profile=self.profile,
                messages=messages,
                tools=tools,
                on_text=on_text,
                on_wait=on_wait,
                cancelled=cancelled,
            )
        )
        used = reply.usage
        if self.prices is None or used.input_tokens is None or used.output_tokens is None:
            return reply
        cost = (used.input_tokens * self.prices.input + used.output_tokens * self.prices.output) / 1e6
        return replace(reply, usage=replace(used, cost_usd=cost))


def choose(host: Host, name: str | None = None) -> Model:
    """The model of that profile, or of the default one."""
    profiles = load(host.data_dir)
    name = profiles.resolve(name)
    profile = profiles.models[name]
    return Model(
        name=name,
        api=api_of(host, profile),
        profile=profile.for_api(),
        context_window=profile.context_window,
        prices=profile.prices,
    )


def api_of(host: Host, profile: Profile) -> ModelApi:
    if profile.api not in host.models:
        known = ", ".join(sorted(host.models)) or "none"
        message = f"No plugin provides the model API {json.dumps(profile.api[:100])}. Choose one of: {known}."
        raise StrettoError("model_not_set_up", message)
    return host.models[profile.api]


def parse(content: bytes) -> Profiles:
    return Profiles.model_validate(json.loads(content, object_pairs_hook=_without_repeats) if content.strip() else {})


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"{json.dumps(key[:64])} is given twice")
        found[key] = value
    return found


def load(data_dir: Path) -> Profiles:
    path = data_dir / FILE
    try:
        return parse(path.read_bytes())
    except FileNotFoundError:
        return Profiles()
    except ValidationError as error:
        cause = " ".join(faults(error))
    except UnicodeDecodeError:
        cause = "It is not saved as UTF-8."
    except (OSError, ValueError, RecursionError) as error:
        cause = f"{error}."
    raise StrettoError("model_not_set_up", f"{path} cannot be used: {cause} Mend the file, or delete it.")


def faults(error: ValidationError) -> Iterator[str]:
    """What was wrong and where. It never quotes a value, which may be a key in the wrong place."""
    for item in error.errors()[:5]:
        path = [str(step)[:64] for step in item["loc"]]
        message = item["msg"].removeprefix("Value error, ")
        if item["type"] == "extra_forbidden":
            message = f"it is none of {', '.join(_keys_beside(path))}"
        elif item["type"] == "model_type":
            message = "it must be an object"
        yield f'"{".".join(path)}": {message}.' if path else f"{message}."


def _keys_beside(path: Sequence[str]) -> list[str]:
    inner: Mapping[str, type[BaseModel]] = {"settings": Settings, "prices": Prices}
    holder = Profiles if len(path) == 1 else inner.get(path[-2], Profile)
    return [field.alias or name for name, field in holder.model_fields.items()]
