"""OAuth, through the SDK. A call never opens a browser: only `log_in` does, which a person asks for."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from mcp.client.oauth import (
    AuthorizationHandler,
    Discovery,
    FileOAuthStore,
    InMemoryOAuthStore,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    RegisteredClient,
    ServerSettings,
    StepContext,
    UserAuth,
    authorize_in_browser,
    client_credentials,
)

from .entries import OAuth, fault

#: No project's name starts with a dot.
FOLDER = ".oauth"


class _KnownClient(OAuthSteps):
    """A client that is registered already, with the authorization server that the MCP server first names."""

    def __init__(self, client_id: str) -> None:
        self._client_id = client_id

    async def get_client(self, ctx: StepContext, discovery: Discovery, scopes: Sequence[str], /) -> RegisteredClient:
        issuer, known = discovery.authorization_server.issuer, ctx.tokens and ctx.tokens.client
        if known and known.client_id == self._client_id and known.issuer != issuer:
            cause = f'its "clientId" belongs to {known.issuer}, but the server now names {issuer}'
            raise OAuthError(f'{cause}; if that is right, give it as "issuer"')
        return RegisteredClient(issuer=issuer, client_id=self._client_id)


def _redirect_uri(oauth: OAuth) -> str | None:
    if oauth.redirect_uri or not oauth.callback_port:
        return oauth.redirect_uri
    # The first is the address that such a client was registered with for Claude Code.
    return f"http://localhost:{oauth.callback_port}/{'callback' if oauth.client_id else '{issuer_hash}/callback'}"


def for_calls(config: Mapping[str, Any], data_dir: Path, handler: AuthorizationHandler | None = None) -> UserAuth:
    url, oauth = config["url"], OAuth.model_validate(config["oauth"])
    is_service = oauth.grant == "client_credentials"
    client = None
    if oauth.issuer and oauth.client_id:
        client = RegisteredClient(issuer=oauth.issuer, client_id=oauth.client_id, client_secret=oauth.client_secret)
    try:
        settings = ServerSettings(
            client=client,
            issuer=oauth.issuer,
            grant=client_credentials if is_service else None,
            scopes=(oauth.scopes or []) if is_service else oauth.scopes,
            redirect_uri=_redirect_uri(oauth),
            # A client that is registered with one issuer has no other to be confused with.
            allow_fixed_redirect_uri=oauth.client_id is not None,
        )
        # A key would have to lie beside the file, so it is the file's mode that protects it.
        store = InMemoryOAuthStore() if is_service else FileOAuthStore(data_dir / FOLDER, encryption_key=None)
        steps = _KnownClient(oauth.client_id) if oauth.client_id and client is None else None
        app = OAuthApp(
            "Stretto", store=store, authorization_handler=handler, server_settings={url: settings}, steps=steps
        )
        return app.auth(url, user_id="local")
    except ValueError as error:
        raise fault(f'"oauth": {error}.') from None


async def log_in(config: Mapping[str, Any], data_dir: Path, on_url: Callable[[str], object]) -> None:
    """Tell which address to open, and return once the person has agreed there."""

    async def open_url(url: str) -> None:
        on_url(url)

    await for_calls(config, data_dir, partial(authorize_in_browser, open_url=open_url)).authorize()


async def log_out(config: Mapping[str, Any], data_dir: Path) -> bool:
    """Whether the authorization server has revoked the tokens too."""
    return await for_calls(config, data_dir).delete_tokens()
