"""Results and refusals as HTTP responses."""

import json

from starlette.responses import Response

from stretto_hookspecs import StrettoError

_STATUSES = {
    401: ("unauthorized",),
    403: ("forbidden", "needs_person", "needs_approval", "vetoed", "sealed", "wrong_origin"),
    404: ("not_found",),
    405: ("wrong_method",),
    413: ("too_large",),
    415: ("not_json",),
    421: ("wrong_host",),
    429: ("rate_limited",),
    500: ("internal", "os_error", "store_damaged", "store_newer"),
    501: ("missing_extra",),
    503: ("busy", "closed", "route_failed", "store_busy", "store_unavailable", "executor_unavailable"),
    504: ("timeout",),
}
_STATUS_OF_CODE = {code: status for status, codes in _STATUSES.items() for code in codes}
_STATUS_OF_PREFIX = {"invalid": 400, "unknown": 404}
#: Any other refusal is about the state that a project is in.
_CONFLICT = 409

HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def encode(value: object) -> bytes:
    """One line of JSON, in which a path or a date is a string, NaN null, and a lone surrogate "?"."""
    try:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str, allow_nan=False)
    except ValueError:
        return encode(json.loads(json.dumps(value, default=str), parse_constant=lambda _: None))
    return text.encode(errors="replace")


def reply(value: object, status: int = 200) -> Response:
    return Response(encode(value), status, HEADERS, "application/json")


def refusal(error: StrettoError) -> Response:
    status = _STATUS_OF_CODE.get(error.code) or _STATUS_OF_PREFIX.get(error.code.partition("_")[0], _CONFLICT)
    response = reply(error.to_dict(), status)
    if status == 401:
        response.headers["WWW-Authenticate"] = 'Bearer realm="Stretto"'
    if status == 429:
        response.headers["Retry-After"] = str(error.details.get("retryAfter", 1))
    if status == 405:
        response.headers["Allow"] = str(error.details.get("allow", ""))
    return response


def require_method(used: str, allowed: str) -> None:
    if used != allowed and (used, allowed) != ("HEAD", "GET"):
        raise StrettoError("wrong_method", f"This path takes {allowed}, not {used}.", {"allow": allowed})
