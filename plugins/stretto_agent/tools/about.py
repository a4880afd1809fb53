"""What the agent can learn about the engine, and ask of it."""

import platform
from importlib.metadata import version
from typing import Any

from stretto_hookspecs import Caller, StrettoError, ToolScope, find_secrets, is_secret_name

from ..history import Json
from .definitions import Definitions, text

tools = Definitions()


def _operate(scope: ToolScope, operation: str, **arguments: Any) -> Json:
    """A worker may not call these operations itself, so the tool does it, in its name and with an agent's rights."""
    worker = scope.caller.dispatch
    caller = Caller(name=scope.role, session=worker) if worker else scope.caller
    return scope.host.call(operation, arguments, caller=caller, paged=False)


@tools.add("project", title=text(pattern=r"\S", maxLength=300), description=text())
def report_issue(scope: ToolScope, title: str, description: str = "") -> Json:
    """File an issue in the project, for a fault or a wish that is outside your work."""
    issue = _operate(scope, "issue_create", project_name=scope.project, title=title, description=description)["issue"]
    return {"id": issue["id"], "title": issue["title"]}


@tools.add(read_only=True)
def get_server_info(scope: ToolScope) -> Json:
    """Stretto's version and plugins, the system, and where you are working."""
    return {
        "stretto": version("stretto"),
        "python": platform.python_version(),
        "system": platform.system(),
        "plugins": {plugin["name"]: plugin["status"] for plugin in _operate(scope, "plugin_list")["plugins"]},
        "folder": str(scope.folder),
        "project": scope.project,
        "context": scope.context,
        "dispatchId": scope.dispatch_id,
        "role": scope.role,
    }


@tools.add(read_only=True)
def get_connections(scope: ToolScope) -> Json:
    """Each server of tools, with the state of its connection and why it failed."""
    return scope.work.call("tool_servers", {"project_name": scope.project})


@tools.add(read_only=True)
def get_settings(scope: ToolScope) -> Json:
    """The settings in force, with secrets masked, and what your role may do."""
    settings: Json = {}
    if scope.project:
        settings["project"] = _operate(scope, "config_get", project_name=scope.project)["inForce"]
    if scope.policy:
        settings["role"] = {key: value for key, value in scope.policy.items() if key != "writePatterns"}
    for name, operation, key in (("models", "model_list", "models"), ("toolkit", "toolkit_settings", "settings")):
        if operation in scope.host.operations:
            settings[name] = _operate(scope, operation)[key]
    return {name: _masked(value) for name, value in settings.items()}


def _masked(value: Any) -> Any:
    """The bridge masks what stands under a secret's name. This finds what stands in a command."""
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        follows_option = map(_is_secret_option, [None, *value])
        return [
            "[secret]" if is_secret else _masked(item) for item, is_secret in zip(value, follows_option, strict=False)
        ]
    if isinstance(value, str) and (found := find_secrets(value, setting=True)):
        # A value may hold spaces, so the rest of the word goes too; but a URL keeps its host.
        rest = value[found[-1][1] :]
        return f"{value[: found[0][0]]}[secret]{rest if rest.startswith('@') else ''}"
    return value


def _is_secret_option(word: Any) -> bool:
    return isinstance(word, str) and word.startswith("-") and "=" not in word and is_secret_name(word)


@tools.add(
    "project",
    key=text("A dotted path, such as commands.test, review.prd or roles.tester.model"),
    value={"description": "Left out, the setting is removed"},
)
def change_setting(scope: ToolScope, key: str, value: Any = None) -> Json:
    """Ask for a change to the project's settings. Nothing changes until the person confirms it."""
    try:
        _operate(scope, "config_set", project_name=scope.project, key=key, value=value)
    except StrettoError as error:
        if error.code != "needs_person":
            raise
        return {"changed": False, "requestId": error.details["requestId"], "message": error.message}
    return {"changed": True}
