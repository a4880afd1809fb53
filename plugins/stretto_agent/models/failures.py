"""What a failed request means: whether to try again, and what to tell the user."""

import random
import re
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic_ai import exceptions as ai

from stretto_hookspecs import ModelProfile

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 30.0
_TRANSIENT_STATUSES = (408, 409, 429)
#: How servers that pydantic-ai does not know say that the prompt is too long.
_TOO_LONG = re.compile(r"context[ _](size|length|window)|prompt is too long|range of input length", re.IGNORECASE)


class CutStream(Exception):
    """The reply ended before the endpoint said that it was whole."""


class Silence(Exception):
    """No piece of the reply came within the profile's timeout."""


@dataclass(frozen=True)
class Failure:
    code: str
    message: str
    transient: bool = False
    #: Seconds, if the endpoint named them.
    retry_after: float | None = None

    def wait(self, attempt: int) -> float:
        """The seconds to let pass after that attempt. The jitter keeps parallel agents from returning together."""
        if self.retry_after is not None:
            return self.retry_after
        return min(_FIRST_WAIT * 2.0 ** (attempt - 1), _LONGEST_WAIT) * random.uniform(0.5, 1)


def judge(error: BaseException, profile: ModelProfile, key: str | None) -> Failure:
    who = f"{profile.model} at {profile.base_url}" if profile.base_url else profile.model
    if isinstance(error, Silence):
        how = "Check that it is running. If it needs longer, raise the profile's setting timeout."
        return Failure("model_unavailable", f"{who} was silent for {error} seconds. {how}", True)
    status = error.status_code if isinstance(error, ai.ModelHTTPError) else 0
    said = _words(error, key)
    if status == 401 or isinstance(error, ai.ModelAuthenticationError):
        # Its words are left out, since endpoints quote part of a key that they refuse.
        how = f"Check the key in {profile.key_env}." if profile.key_env else "Name the key's variable in the profile."
        return Failure("model_not_set_up", f"{who} refused access (HTTP {status}). {how}")
    if isinstance(error, ai.ModelContextWindowExceededError) or (status in (400, 413) and _TOO_LONG.search(said)):
        how = "Shorten it, or use a model with a larger context window."
        return Failure("context_too_long", f"The conversation is too long for {who}: {said}. {how}")
    if status in (404, 405) or 300 <= status < 400 or isinstance(error, ai.ModelNotFoundError):
        how = "Check the profile's model and base URL, which for the API openai usually ends in /v1."
        return Failure("model_not_set_up", f"{who} was not found (HTTP {status}): {said}. {how}")
    if isinstance(error, ai.ModelQuotaExceededError):
        return Failure("model_refused", f"The account for {who} has no quota left: {said}. Add credit, then retry.")
    rejected = isinstance(error, ai.ModelRequestRejectedError | ai.UserError | ai.ContentFilterError)
    if rejected or (400 <= status < 500 and status not in _TRANSIENT_STATUSES):
        return Failure("model_refused", f"{who} refused the request: {said}. Change the request or the profile.")
    what = f"answered HTTP {status}" if status >= 400 else "gave no whole reply"
    message = f"{who} {what}: {said}. Check that it is running, or try again later."
    return Failure("model_unavailable", message, True, _retry_after(error))


def _retry_after(error: BaseException) -> float | None:
    # pydantic-ai reads whole seconds and dates, but gateways also send fractions.
    header = (getattr(error, "headers", None) or {}).get("retry-after", "")
    return float(header) if re.fullmatch(r"\d{1,9}\.\d+", header) else getattr(error, "retry_after", None)


def _words(error: BaseException, key: str | None) -> str:
    """The endpoint's own explanation: short, on one line, and without the key."""
    said = getattr(error, "body", None)
    while isinstance(said, Mapping) and (inner := said.get("error") or said.get("message")):
        said = inner
    text = str(said or error) or type(error).__name__
    text = text.replace(key, "***") if key else text
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text[:300]).split()).rstrip(".")
