"""Chats, mail and webhooks, through Apprise."""

import logging
import re
import sys
from contextlib import suppress
from urllib.parse import urlsplit

from stretto_hookspecs import StrettoError, how_to_install

from .delivery import Undelivered
from .messages import Message

#: With these, a service says that it has not taken the message, and may later.
_BUSY = ("429", "503")
#: Apprise waits 4, but here nobody waits for it.
_PATIENCE_SECONDS = 30


class _Witness(logging.Handler):
    """Apprise says only that a try failed. This sees whether anything was sent, and keeps its log from any other."""

    has_sent = False
    status: str | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if found := re.search(r"\berror=(\d{3})\b", record.getMessage()):
            self.status = found[1]

    def audit(self, event: str, arguments: object) -> None:
        if event in ("http.client.send", "smtplib.send"):
            self.has_sent = True


_witness = _Witness()
sys.addaudithook(_witness.audit)
for _library in ("apprise", "urllib3"):
    logging.getLogger(_library).addHandler(_witness)
    logging.getLogger(_library).propagate = False


class Service:
    def __init__(self, url: str) -> None:
        try:
            from apprise import Apprise, AppriseAsset
        except ImportError:
            how = how_to_install("notify")
            raise StrettoError("missing_extra", f'All but the desktop needs the extra "notify". {how}') from None
        asset = AppriseAsset(app_id="Stretto", app_desc="Stretto", image_url_mask="", image_url_logo="")
        found = None
        with suppress(ValueError):
            found = Apprise.instantiate(url, asset) or Apprise.instantiate(_from_web(url), asset)
        if found is None:
            raise StrettoError(
                "invalid_arguments",
                "That is no address of a service that Apprise knows, or it lacks a part. Give a webhook's https:// "
                "URL, or one such as ntfys://HOST/TOPIC or mailtos://USER:PASSWORD@DOMAIN.",
            )
        found.socket_read_timeout = max(found.socket_read_timeout, _PATIENCE_SECONDS)
        self.name = "Webhook" if found.service_name == "JSON" else str(found.service_name)
        self._apprise = Apprise(found, asset=asset)

    def send(self, message: Message) -> None:
        _witness.has_sent, _witness.status = False, None
        if self._apprise.notify(message.body, message.title, message.tone, body_format="text"):
            return
        if not _witness.has_sent:
            raise Undelivered("notification_failed", "The service could not be reached.")
        if _witness.status in _BUSY:
            raise Undelivered("notification_failed", f"The service was busy (HTTP {_witness.status}).")
        cause = f"refused the message (HTTP {_witness.status})" if _witness.status else "did not confirm the message"
        raise StrettoError("notification_failed", f"The service {cause}.")


def _from_web(url: str) -> str:
    """Apprise's form of a webhook's URL that it does not know as a service's."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        return url
    if parts.hostname == "open.feishu.cn" and parts.path.startswith("/open-apis/bot/v2/hook/"):
        return f"feishu://{parts.path.rstrip('/').rpartition('/')[2]}"
    # Without its dash, a parameter is taken for one of Apprise's options.
    query = "&".join(f"-{pair}" for pair in parts.query.split("&") if pair)
    return f"{parts.scheme.replace('http', 'json')}://{parts.netloc}{parts.path}{'?' if query else ''}{query}"
