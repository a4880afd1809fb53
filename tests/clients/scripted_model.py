"""A stand-in for a model: an HTTP server on loopback that says what a test's script tells it to."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Conversation:
    """One request, whatever its protocol."""

    #: All that the model was told, apart from tool results.
    text: str
    #: The tool results so far, oldest first.
    results: list[str]
    #: The names of the tools on offer.
    tools: list[str]
    body: dict

    def tool(self, ending):
        """The offered tool whose name ends like this, since each client has its own prefix."""
        return next(name for name in self.tools if name.endswith(ending))


@dataclass
class Use:
    tool: str
    arguments: dict = field(default_factory=dict)


@dataclass
class HttpError:
    status: int
    body: dict


class ScriptedModel:
    """`script(conversation)` returns a text, a `Use` or an `HttpError`.

    `protocol.parse(body)` gives the Conversation, and `protocol.events(reply, conversation)` the (name, data) pairs
    of the event stream.
    """

    def __init__(self, protocol, script=None):
        self.script = script
        self.conversations = []
        self.errors = []
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                try:
                    body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                    status, kind, text = model.answer(protocol, body)
                except Exception as error:
                    model.errors.append(error)
                    status, kind, text = 400, "application/json", json.dumps({"error": {"message": repr(error)}})
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(text.encode())))
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def answer(self, protocol, body):
        conversation = protocol.parse(body)
        reply = "A title"
        # Clients also ask, with no tools, for titles and summaries.
        if conversation.tools:
            self.conversations.append(conversation)
            reply = self.script(conversation)
        if isinstance(reply, HttpError):
            return reply.status, "application/json", json.dumps(reply.body)
        lines = (
            (f"event: {name}\n" if name else "") + f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n"
            for name, data in protocol.events(reply, conversation)
        )
        return 200, "text/event-stream", "".join(lines)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
        if self.errors:
            raise self.errors[0]
