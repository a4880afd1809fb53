"""Cargo, Go, Maven and Gradle."""

import re
import shutil
from collections.abc import Iterator

from .sources import TOP, WINDOWS, Folder, Guess, Sources, below, table, texts, upwards


def guesses(sources: Sources) -> Iterator[Guess]:
    for find in (_cargo, _go, _maven, _gradle):
        yield from find(sources)


def _cargo(sources: Sources) -> Iterator[Guess]:
    manifests = {folder: table(sources.data(folder, "Cargo.toml")) for folder in sources.roots("Cargo.toml")}
    for folder, manifest in manifests.items():
        is_member = "workspace" not in manifest and any(
            not any(folder.is_relative_to(above / path) for path in texts(table(other, "workspace").get("exclude")))
            for above in folder.parents
            if "workspace" in (other := manifests.get(above, {}))
        )
        if is_member or "cargo-fuzz" in table(manifest, "package", "metadata"):
            continue
        whole = ["--workspace"] if "workspace" in manifest else []
        yield Guess("test", folder, "cargo", ["cargo", "test", *whole])
        lints = table(manifest, "lints", "clippy") or table(manifest, "workspace", "lints", "clippy")
        if (lints or sources.names(folder, "clippy.toml", ".clippy.toml")) and shutil.which("cargo-clippy"):
            yield Guess("lint", folder, "clippy", ["cargo", "clippy", *whole, "--all-targets", "--", "-D", "warnings"])


def _go(sources: Sources) -> Iterator[Guess]:
    """`./...` stops at the next go.mod, even in a workspace."""
    modules = sources.roots("go.mod")
    suites: dict[Folder, list[str]] = {}
    for top in sources.roots("go.work"):
        words = {Folder(word) for word in re.sub(r'//.*|["()]', " ", sources.text(top, "go.work")).split()}
        if used := [module for module in modules if module.is_relative_to(top) and module.relative_to(top) in words]:
            suites[top] = [f"./{module.relative_to(top) / '...'}" for module in used]
            modules = [module for module in modules if module not in used]
    for module in modules:
        inside = [module, *below(module, sources.files)]
        if module == TOP or any(sources.names(folder, "*_test.go") for folder in inside):
            suites.setdefault(module, ["./..."])
    for folder, packages in suites.items():
        yield Guess("test", folder, "go", ["go", "test", *packages])
        if any(sources.names(above, ".golangci.*") for above in upwards(folder)):
            linter = ["golangci-lint", "run"] if shutil.which("golangci-lint") else ["go", "vet"]
            yield Guess("lint", folder, "go", [*linter, *packages])


def _maven(sources: Sources) -> Iterator[Guess]:
    roots = sources.roots("pom.xml")
    parents = {folder for folder in roots if "<modules>" in sources.text(folder, "pom.xml")}
    for folder in roots:
        if parents.isdisjoint(folder.parents):
            program = _wrapper(sources, folder, "mvnw.cmd" if WINDOWS else "mvnw") or "mvn"
            go_on = ["--fail-at-end"] if folder in parents else []
            yield Guess("test", folder, "maven", [program, "--batch-mode", *go_on, "test"])


def _gradle(sources: Sources) -> Iterator[Guess]:
    roots = sources.roots("build.gradle*", "settings.gradle*")
    for folder in roots:
        if set(roots).isdisjoint(folder.parents) and not sources.names(folder, "pom.xml"):
            program = _wrapper(sources, folder, "gradlew.bat" if WINDOWS else "gradlew") or "gradle"
            yield Guess("test", folder, "gradle", [program, "test", *(["--continue"] if below(folder, roots) else [])])


def _wrapper(sources: Sources, folder: Folder, name: str) -> str | None:
    return next((str(sources.project / above / name) for above in upwards(folder) if sources.names(above, name)), None)
