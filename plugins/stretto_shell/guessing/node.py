"""npm, pnpm, Yarn and Bun, with their workspaces."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from stretto_hookspecs import glob_matcher

from .sources import WINDOWS, Folder, Guess, Sources, below, table, texts, upwards

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "pnpm-workspace.yaml": "pnpm",
}
_SCRIPTS = {"test": ("test", "test:ci", "test:run", "test:once", "test:unit"), "lint": ("lint:check", "lint")}
_WATCH_OPTION = re.compile(r"(\s+--watch(All)?(=true)?|(?<=vitest) (watch|dev))(?=\s|$)")
_WATCHES = re.compile(rf"{_WATCH_OPTION.pattern}|\bnodemon\b|\b(vitest|mocha)\b[^&;|]* -w\b")
#: Runners that watch unless they are told not to.
_ONCE = {
    r"(react-scripts|craco|react-app-rewired) test[^&;|]*$": "--watchAll=false",
    r"\bng test[^&;|]*$": "--watch=false",
    r"karma start[^&;|]*$": "--single-run",
}
_EDITS = re.compile(r"--(fix|write|apply)\b")
#: A script that runs the same script in the members of its workspace.
_RECURSES = re.compile(r"\b(turbo|lerna|nx run-many|workspaces)\b|\bpnpm\b[^&;|]* (-r|--recursive)\b")
_DELEGATES = re.compile(r"^(npm|pnpm|yarn|bun)\b[^&;|]* (--filter|-F|--workspace|-w|workspace)\b[^&;|]*$")
_IN_MEMBERS = {"npm": ["run", "--workspaces", "--if-present"], "pnpm": ["--recursive", "--no-bail", "run"]}
_EXECUTE = {"npm": ["exec", "--no", "--"], "pnpm": ["exec"], "yarn": ["run"], "bun": ["run"]}
Kind = Literal["test", "lint"]


class _Package:
    def __init__(self, sources: Sources, folder: Folder) -> None:
        self.folder, self.manifest = folder, table(sources.data(folder, "package.json"))
        # `npm init` writes a test script that only complains.
        self.scripts = {
            name: script
            for name, script in table(self.manifest, "scripts").items()
            if isinstance(script, str) and not re.fullmatch(r"(echo [^&;|]*)?( && )?(exit \d)?", script.strip())
        }
        self.manager = next(filter(None, (_manager(sources, above) for above in upwards(folder))), "npm")
        self.program = f"{self.manager}.cmd" if WINDOWS and self.manager != "bun" else self.manager

    def command(self, kind: Kind) -> list[str] | None:
        """One that ends by itself, and changes no file."""
        names = [name for name in _SCRIPTS[kind] if name in self.scripts]
        for name in names:
            script = self._expanded(name)
            if not (_WATCHES.search(script) or _EDITS.search(script)):
                once = [word for sign, word in _ONCE.items() if re.search(sign, script) and word not in script]
                return [*self.run(name), *(["--"] if once and self.manager == "npm" else []), *once]
        for name in names:
            plain = _WATCH_OPTION.sub("", self.scripts[name])
            if re.fullmatch(r"(jest|vitest|mocha|ava|node)( [\w./=:@-]+)*", plain) and not _WATCHES.search(plain):
                return [*([] if plain.startswith("node") else [self.program, *_EXECUTE[self.manager]]), *plain.split()]
        return None

    def run(self, name: str) -> list[str]:
        # `bun test` is Bun's own runner, and not the script.
        return [self.program, *([] if name == "test" and self.manager != "bun" else ["run"]), name]

    def _expanded(self, name: str) -> str:
        """With the scripts that it calls."""
        return re.sub(
            r"\b(?:npm|pnpm|yarn|bun)(?: run)? ([\w:-]+)",
            lambda call: self.scripts.get(call[1], call[0]),
            self.scripts[name],
        )

    def has_in(self, name: str, sign: re.Pattern[str]) -> bool:
        return name in self.scripts and bool(sign.search(self._expanded(name)))


def guesses(sources: Sources) -> Iterator[Guess]:
    packages = {folder: _Package(sources, folder) for folder in sources.roots("package.json")}
    taken: set[Folder] = set()
    for folder, package in packages.items():
        if folder in taken:
            continue
        members = [packages[member] for member in _members(sources, package, below(folder, packages))]
        taken.update(member.folder for member in members)
        found = [*_of_workspace("test", package, members), *_of_workspace("lint", package, members)]
        if package.manager == "bun" and all(guess.kind != "test" for guess in found):
            inside = [folder, *below(folder, sources.files)]
            if any(sources.names(inner, "*.test.[jt]s*", "*.spec.[jt]s*") for inner in inside):
                found.append(Guess("test", folder, "bun", ["bun", "test"]))
        yield from found
        if found and (install := _install(sources, package)):
            yield Guess("setup", folder, package.manager, [package.program, *install])


def _of_workspace(kind: Kind, top: _Package, members: list[_Package]) -> Iterator[Guess]:
    commands = {member: member.command(kind) for member in members}
    having = {member: argv for member, argv in commands.items() if argv or kind in member.scripts}
    are_plain = all(argv == member.run(kind) for member, argv in having.items())
    recurses = top.has_in(kind, _RECURSES)
    # A script that only calls those of the members may leave some out, or call one that watches or edits.
    is_replaced = having and (not are_plain if recurses else top.has_in(kind, _DELEGATES))
    if not is_replaced and (own := top.command(kind)):
        yield Guess(kind, top.folder, top.manager, own)
        # A linter at the top reads the whole tree. A test runner there may not.
        if kind == "lint" or recurses:
            return
    if having and are_plain and top.manager in _IN_MEMBERS:
        yield Guess(kind, top.folder, "workspaces", [top.program, *_IN_MEMBERS[top.manager], kind])
    else:
        yield from (Guess(kind, member.folder, top.manager, argv) for member, argv in having.items() if argv)


def _manager(sources: Sources, folder: Folder) -> str | None:
    declared = str(table(sources.data(folder, "package.json")).get("packageManager")).partition("@")[0]
    locked = next((manager for lock, manager in _LOCKS.items() if sources.names(folder, lock)), None)
    return declared if declared in _EXECUTE else locked


def _members(sources: Sources, top: _Package, candidates: list[Folder]) -> list[Folder]:
    listed: Any = top.manifest.get("workspaces")
    if top.manager == "pnpm":
        try:
            listed = YAML(typ="safe").load(sources.text(top.folder, "pnpm-workspace.yaml"))
        except (YAMLError, ValueError, RecursionError):
            listed = None
    globs = texts(listed) or texts(table(listed).get("packages"))
    matches = glob_matcher(re.sub(r"^(!?)(\./)?(.*?)/?$", r"\1/\3/package.json", glob) for glob in globs)
    return [folder for folder in candidates if matches(f"{folder.relative_to(top.folder)}/package.json")]


def _install(sources: Sources, package: _Package) -> list[str] | None:
    """It must leave the lock file as it is."""
    if not sources.names(package.folder, *(lock for lock in _LOCKS if "lock" in lock)):
        needs_any = any(package.manifest.get(key) for key in ("dependencies", "devDependencies", "workspaces"))
        return ["install", "--no-package-lock"] if needs_any and package.manager == "npm" else None
    if package.manager == "npm":
        return ["ci"]
    is_new_yarn = package.manager == "yarn" and "__metadata:" in sources.text(package.folder, "yarn.lock")
    return ["install", "--immutable" if is_new_yarn else "--frozen-lockfile"]
