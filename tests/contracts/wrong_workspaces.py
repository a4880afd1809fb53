"""A deliberately wrong workspace, which `test_kits.py` runs."""

from stretto.work.folder import PlainFolder
from stretto_hookspecs import WorkspaceProvider, testing
from support import giving


class Everything(PlainFolder):
    def files(self, folder):
        return [path.relative_to(folder).as_posix() for path in folder.rglob("*")]


class Eager(WorkspaceProvider):
    name = "eager"

    def open(self, request, fallback):
        (fallback.folder / "opened").touch()
        return Everything(request.source)


class TestWorkspaceThatTakesOverEveryFolder(testing.WorkspaceContract):
    provider = giving(Eager())
    caught_by = ("writes_nothing", "keeps_its_files")
