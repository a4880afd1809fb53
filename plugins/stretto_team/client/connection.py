"""Requests to a team's server. Whatever goes wrong is a StrettoError, and never shows the token."""

import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

import httpx2

from stretto_hookspecs import StrettoError

_TIMEOUT = httpx2.Timeout(600, connect=10)
# Shorter than the server's, or a call could be sent on a connection that is closing.
_LIMITS = httpx2.Limits(keepalive_expiry=2)
_TRIES_WHEN_LIMITED = 4
_LONGEST_PAUSE = 5


class Connection:
    def __init__(self, url: str) -> None:
        address = _address(url)
        is_near = _is_loopback(address.host)
        if address.scheme == "http" and not is_near and os.environ.get("STRETTO_ALLOW_HTTP") != "1":
            raise StrettoError(
                "unsafe_address",
                f"With http://, the token would cross the network to {address.host} unencrypted. Use https://, or set "
                "STRETTO_ALLOW_HTTP=1 if that network is private.",
            )
        self.url = str(address).rstrip("/")
        self._client = httpx2.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {_token()}", "Content-Type": "application/json"},
            timeout=_TIMEOUT,
            limits=_LIMITS,
            # A proxy must not be handed a plain request for this machine.
            trust_env=address.scheme == "https" or not is_near,
            # Loading the certificates takes longer than a call, and redirects are not followed.
            verify=address.scheme == "https",
        )

    def close(self) -> None:
        self._client.close()

    def ask(self, path: str, claim: Mapping[str, str], body: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """A GET, or with `body` a POST."""
        content = None if body is None else json.dumps(body)
        response = self._send(path, claim, content)
        for _ in range(_TRIES_WHEN_LIMITED):
            pause = response.headers.get("retry-after", "")
            if response.status_code != 429 or not pause.isdecimal() or int(pause) > _LONGEST_PAUSE:
                break
            time.sleep(int(pause))
            response = self._send(path, claim, content)
        return self._result(response)

    def _send(self, path: str, claim: Mapping[str, str], content: str | None) -> httpx2.Response:
        method, headers = "GET" if content is None else "POST", {"Stretto-Caller": json.dumps(claim)}
        try:
            return self._client.request(method, path, content=content, headers=headers)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            cause = f"{self.url} cannot be reached ({error}). Nothing was done. Check STRETTO_URL, and try again."
        except httpx2.HTTPError as error:
            cause = f"{self.url} gave no answer ({error!r}), so the call may have taken effect. Look before you retry."
        raise StrettoError("server_unavailable", cause)

    def _result(self, response: httpx2.Response) -> dict[str, Any]:
        reply: Any = None
        with suppress(ValueError):
            reply = response.json()
        match reply:
            case dict() if response.status_code == 200:
                return reply
            case {"error": {"code": "unauthorized"}} if _token().startswith("dispatch_"):
                cause = "Your dispatch has ended, and its token with it. Nothing was changed. Stop here."
                raise StrettoError("dispatch_ended", cause)
            case {"error": {"code": "unauthorized"}}:
                cause = f"{self.url} refuses STRETTO_TOKEN: it is unknown, expired, or has been revoked. Get another."
                raise StrettoError("unauthorized", cause)
            case {"error": {"code": str(), "message": str()}}:
                raise StrettoError.from_dict(reply)
        raise StrettoError(
            "server_unavailable",
            f"{self.url} answered with HTTP {response.status_code}, and not as a Stretto server. Check STRETTO_URL and "
            "any proxy in front of it.",
        )


def _address(url: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, ValueError):
        address = httpx2.URL(url)
        is_plain = not (address.userinfo or address.query or address.fragment) and (address.port or 0) < 2**16
        if address.scheme in ("http", "https") and address.host and is_plain:
            return address
    raise StrettoError(
        "invalid_arguments",
        "STRETTO_URL must be the server's address, such as https://stretto.example.com. The token goes in "
        "STRETTO_TOKEN.",
    )


def _token() -> str:
    token = os.environ.get("STRETTO_TOKEN", "").strip().removeprefix("\ufeff")
    if not re.fullmatch("[!-~]+", token):
        raise StrettoError(
            "unauthorized", "With STRETTO_URL, STRETTO_TOKEN must hold a token. `stretto token create` makes one."
        )
    return token


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
