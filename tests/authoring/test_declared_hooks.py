"""Hooks that plugins declare, through plugin files."""

import sys
from importlib import import_module
from itertools import permutations

import pytest

from stretto import Engine

HEAD = """
from typing import Protocol, runtime_checkable
from stretto_hookspecs import ProviderKind, hookimpl

@runtime_checkable
class Speaker(Protocol):
    name: str
    word: str

class Voice:
    def __init__(self, name, word):
        self.name, self.word = name, word
"""


def declares(kind, type="Speaker"):
    return f"stretto_hooks = hookimpl(lambda: [ProviderKind(name={kind!r}, type={type})])\n"


def gives(kind, provider="Voice('a', 'hello')", optional=False):
    return f"stretto_{kind} = hookimpl(optionalhook={optional})(lambda: [{provider}])\n"


@pytest.fixture
def save(tmp_path):
    def save(name, *parts):
        (path := tmp_path / f"{name}.py").write_text(HEAD + "".join(parts))
        return path

    return save


def engine_with(*plugins):
    return Engine(store="memory:", plugins=plugins, installed=False)


def words(engine, kind="speakers"):
    return {name: provider.word for name, provider in engine.providers(kind).items()}


def errors(engine):
    return {
        entry["name"]: entry["error"] for entry in engine.call("plugin_list", paged=False)["plugins"] if entry["error"]
    }


@pytest.mark.parametrize("optional", [False, True])
def test_the_order_of_loading_does_not_matter(save, optional):
    first = save("first", declares("speakers"), gives("singers", optional=optional))
    second = save("second", declares("singers"), gives("speakers", optional=optional))
    third = save("third", gives("speakers", "Voice('b', 'hi')", optional))
    for order in permutations([first, second, third]):
        with engine_with(*order) as engine:
            assert errors(engine) == {}
            assert (words(engine), words(engine, "singers")) == ({"a": "hello", "b": "hi"}, {"a": "hello"})


def test_a_file_that_waits_for_its_hook_is_run_once(save, capsys):
    with engine_with(save("user", gives("speakers"), "print('ran')"), save("owner", declares("speakers"))) as engine:
        assert (words(engine), capsys.readouterr().out) == ({"a": "hello"}, "ran\n")


def test_only_an_optional_hook_may_be_undeclared(save):
    calm = save("calm", declares("singers"), gives("singers"), gives("speakers", optional=True))
    with engine_with(calm, save("needy", gives("speakers"))) as engine:
        assert (words(engine), words(engine, "singers")) == ({}, {"a": "hello"})
        assert list(errors(engine)) == ["needy"]
        assert '"stretto_speakers" is not a hook' in errors(engine)["needy"]


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (gives("speakers", "'text'"), "stretto_speakers must return Speaker objects, not str"),
        (gives("speakers", "'text'", optional=True), "must return Speaker objects"),
        (gives("speakers", "Voice('b', 'hi'), Voice('a', 'mine')"), '"a", which the plugin owner has too'),
        (gives("speaker"), 'Did you mean "stretto_speakers"?'),
        (declares("speakers"), '"speakers", which the plugin owner has too'),
        (declares("actions"), "a hook of Stretto's own"),
        (declares("on_event"), "a hook of Stretto's own"),
    ],
)
def test_a_faulty_plugin_is_not_loaded_at_all(save, source, reason):
    with engine_with(save("owner", declares("speakers"), gives("speakers")), save("faulty", source)) as engine:
        assert list(errors(engine)) == ["faulty"]
        assert reason in errors(engine)["faulty"]
        assert words(engine) == {"a": "hello"}


def test_either_side_can_be_reloaded_and_a_broken_save_changes_nothing(save):
    user, owner = save("user", gives("speakers")), save("owner", declares("speakers"))
    with engine_with(user, owner) as engine:
        assert engine.reload([save("user", gives("speakers", "Voice('a', 'new')"))]).errors == []
        assert engine.reload([save("owner", declares("speakers"), gives("speakers", "Voice('b', 'hi')"))]).errors == []
        assert words(engine) == {"a": "new", "b": "hi"}
        assert len(engine.reload([save("user", "("), save("owner", "(")]).errors) == 2
        assert words(engine) == {"a": "new", "b": "hi"}


def test_a_subclass_of_the_hooks_type_outlasts_a_save_of_its_declarer(save, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    owner = save("hook_owner", declares("speakers", "Voice"))
    user = save("user", "from hook_owner import Voice\n", gives("speakers"))
    try:
        with engine_with(user, import_module("hook_owner")) as engine:
            assert engine.reload([owner]).errors == []
            assert words(engine) == {"a": "hello"}
    finally:
        del sys.modules["hook_owner"]
