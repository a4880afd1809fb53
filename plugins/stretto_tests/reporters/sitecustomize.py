"""Patches unittest if it is ever imported, and then runs the sitecustomize that this one hides."""

# This runs in the project's Python, which may be as old as 2.7.
# mypy: ignore-errors
import os
import sys


class Finder(object):
    def find_spec(self, name, path=None, target=None):
        if name != "unittest.runner":
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec and hasattr(spec.loader, "exec_module"):
            load = spec.loader.exec_module

            def exec_module(module):
                load(module)
                try:
                    import _stretto_unittest

                    _stretto_unittest.patch(module.TextTestRunner)
                except Exception:
                    pass

            spec.loader.exec_module = exec_module
        return spec

    def invalidate_caches(self):
        pass


def run_hidden():
    here = os.path.dirname(os.path.abspath(__file__))
    places = [(index, entry) for index, entry in enumerate(sys.path) if os.path.abspath(entry) == here]
    if not places:
        return
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    ours = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # noqa: F401
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)
        for index, entry in places:
            sys.path.insert(index, entry)


if sys.version_info >= (3, 4) and "STRETTO_REPORT_UNITTEST" in os.environ:
    sys.meta_path.insert(0, Finder())
run_hidden()
