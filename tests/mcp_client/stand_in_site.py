"""The stand-in server over HTTP on loopback, with a stand-in OAuth authorization server beside it."""

import base64
import hashlib
import json
import secrets
from urllib.parse import parse_qsl, urlencode

import loopback
from mcp_client.stand_in_server import answer


class Site(loopback.Server):
    def __init__(self):
        super().__init__(Handler)
        self.url = f"{self.origin}/mcp"
        #: A header's name, and the values that are let in. None lets everybody in.
        self.gate = None
        #: Statuses with which to answer the next calls.
        self.troubles = []
        self.sessions, self.calls, self.paths, self.grants = set(), [], [], []
        self.challenges, self.refresh_tokens = {}, set()
        self.person_agrees = True
        #: The query of the last login.
        self.asked = {}
        #: The authorization server that it names, and a scope that a call needs.
        self.issuer, self.call_scope = self.origin, None


class Handler(loopback.Handler):
    def reply(self, status, body=None, **headers):
        named = {"Content_Type": "application/json", **headers}.items()
        self.send(status, "" if body is None else json.dumps(body), [(k.replace("_", "-"), v) for k, v in named])

    def do_GET(self):
        site, (path, _, query) = self.server, self.path.partition("?")
        site.paths.append(path)
        if path.startswith("/.well-known/oauth-protected-resource"):
            self.reply(200, {"resource": site.url, "authorization_servers": [site.issuer]})
        elif path == "/.well-known/oauth-authorization-server" + site.issuer.removeprefix(site.origin):
            paths = {"authorization": "authorize", "token": "token", "registration": "register", "revocation": "revoke"}
            endpoints = {f"{kind}_endpoint": f"{site.origin}/{path}" for kind, path in paths.items()}
            offers = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            self.reply(200, {"issuer": site.issuer, **endpoints, **offers})
        elif path == "/authorize":
            asked, code = dict(parse_qsl(query)), secrets.token_hex()
            site.asked = asked
            site.challenges[code] = asked["code_challenge"]
            verdict = {"code": code} if site.person_agrees else {"error": "access_denied"}
            self.reply(302, Location=f"{asked['redirect_uri']}?{urlencode({**verdict, 'state': asked['state']})}")
        else:
            self.reply(405)

    def do_DELETE(self):
        self.reply(200)

    def do_POST(self):
        body = self.read_body().decode()
        if self.path == "/register":
            self.reply(201, {**json.loads(body), "client_id": "registered"})
        elif self.path == "/token":
            self.give_token(dict(parse_qsl(body)))
        elif self.path == "/revoke":
            self.server.refresh_tokens.discard(dict(parse_qsl(body))["token"])
            self.reply(200)
        elif self.path == "/mcp":
            self.serve_mcp(json.loads(body))
        else:
            self.reply(404)

    def give_token(self, form):
        site, grant = self.server, form["grant_type"]
        proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        is_granted = {
            "authorization_code": site.challenges.pop(form.get("code"), None) == proof.decode().rstrip("="),
            "refresh_token": form.get("refresh_token") in site.refresh_tokens,
            "client_credentials": (form.get("client_id"), form.get("client_secret")) == ("robot", "robot-secret"),
        }[grant]
        if not is_granted:
            return self.reply(400, {"error": "invalid_client" if grant == "client_credentials" else "invalid_grant"})
        access, refresh = secrets.token_hex(), secrets.token_hex()
        site.grants.append(grant)
        site.gate[1].add(f"Bearer {access}")
        site.refresh_tokens = {refresh}
        return self.reply(200, {"access_token": access, "token_type": "Bearer", "refresh_token": refresh})

    def serve_mcp(self, message):
        site, session = self.server, self.headers["Mcp-Session-Id"]
        if site.gate and self.headers[site.gate[0]] not in site.gate[1]:
            metadata = f"{site.origin}/.well-known/oauth-protected-resource/mcp"
            return self.reply(401, WWW_Authenticate=f'Bearer resource_metadata="{metadata}"')
        if session and session not in site.sessions:
            return self.reply(404)
        if "id" not in message:
            return self.reply(202)
        if message["method"] == "tools/call":
            site.calls.append(message["params"]["name"])
            if site.call_scope and site.call_scope not in site.asked.get("scope", "").split():
                return self.reply(403, WWW_Authenticate=f'Bearer error="insufficient_scope", scope="{site.call_scope}"')
            if site.troubles:
                return self.reply(site.troubles.pop(0))
        headers = {}
        if message["method"] == "initialize":
            site.sessions.add(headers.setdefault("Mcp_Session_Id", secrets.token_hex()))
        return self.reply(200, {"jsonrpc": "2.0", "id": message["id"], **answer(message)}, **headers)
