"""What the launchers of all assistants share."""

from typing import Any

from stretto_hookspecs import AgentRequest, Usage

from .wiring import Worker

#: Where package managers and compilers keep the source of libraries, which any role may read.
LIBRARY_FOLDERS = (
    *("site-packages", "dist-packages", "lib/python3*", "node_modules", "oh_modules", "pkg/mod", "go/src", "gems"),
    *(".cargo/registry", ".cargo/git", ".rustup/toolchains", ".m2/repository", ".gradle/caches", ".nuget/packages"),
    *(".pub-cache", "usr/include", "usr/local/include"),
)


def worker_of(request: AgentRequest) -> Worker:
    return Worker(request.project, request.dispatch_id)


def role_policy(request: AgentRequest) -> dict[str, Any]:
    """The role's `writes`, `allowCommands`, `denyCommands` and `tools`; None allows anything."""
    policy: dict[str, Any] = request.work.call("run_policy")["roles"][request.role]
    return policy


def output_folders(request: AgentRequest) -> list[str]:
    """Where the role's unmanaged artifacts go, which it must be able to write whatever its `writes`."""
    run = request.work.call("run_policy")
    return [run["unmanaged"][key] for key in run["roles"][request.role]["outputs"] if key in run["unmanaged"]]


def program_of(request: AgentRequest, default: str) -> str:
    return str(request.params.get("program", default))


def since(total: Usage, before: Usage) -> Usage:
    """This launch's share, for a client that reports a resumed session's totals."""

    def share(now: Any, then: Any) -> Any:
        return now if now is None or then is None or now < then else now - then

    return Usage(
        input_tokens=share(total.input_tokens, before.input_tokens),
        output_tokens=share(total.output_tokens, before.output_tokens),
        cost_usd=share(total.cost_usd, before.cost_usd),
    )
