"""A team's server in the test's process, on SQLite and without an executor."""

from contextlib import ExitStack

from http_server.rig import client_of, in_background
from stretto_hookspecs import ServeRequest
from support import PERSON, Bench, approved, gate, goto, seq, task

#: In the project's request, document and issue. Nobody outside the project may see it.
SECRET = "the-plans-of-p"
REVIEWED = {
    "root": seq(task("write", outputs=["prd"]), gate(approved("prd"), "build", goto("write", 3))),
    "artifacts": {"prd": {"format": "md", "review": True}},
}


class Server(Bench):
    """Olga reaches all projects, Ann and the agent "bot" reach "p", and Sam reaches only "q"."""

    def __init__(self, tmp_path):
        super().__init__(tmp_path)
        self.reopen(effects=False)
        self._stack = ExitStack()
        holders = {"Olga": ("person", "*"), "Ann": ("person", "p"), "bot": ("agent", "p"), "Sam": ("person", "q")}
        self.tokens = {name: self.new_token(name, *rest) for name, rest in holders.items()}

    def __exit__(self, *exception):
        self._stack.close()
        super().__exit__()

    def new_token(self, name, kind, *projects):
        return self.operator("token_create", name=name, kind=kind, projects=list(projects))["token"]

    def revoke(self, name):
        self.operator("token_revoke", id=self.tokens[name].split("_")[1])

    def operator(self, operation, **arguments):
        return self.engine.call(operation, arguments, caller=PERSON)

    def listen(self, **settings):
        def serve(on_ready):
            request = ServeRequest(host=self.engine, settings={"on_ready": on_ready, **settings})
            return self.engine.transports["team"].serve(request)

        self.url = self._stack.enter_context(in_background(serve))
        return self.url

    def client(self, name=None):
        return self._stack.enter_context(client_of(self.url, self.tokens.get(name)))

    def await_review(self):
        self.start(**REVIEWED)
        self.call("issue_create", title=SECRET)
        self.ok("write", prd=f"# Plan\n\n{SECRET}\n")

    def verdicts(self):
        judged = (event["data"] for event in self.events("artifact.judged"))
        return [(data["verdict"], data["by"], data["channel"]) for data in judged]
