"""The contracts of guards and checks."""

from collections.abc import Iterable
from dataclasses import replace

from ... import Check, Finding, Guard
from ..sandbox import PROJECT, files_in, plugin_of
from .base import NamedContract, Stage, assert_texts


class GuardContract(NamedContract):
    """A guard's rules can match something, and reach the policy that assistants' hooks enforce."""

    hook = "stretto_guards"

    def test_its_rules_can_match(self, provider: Guard) -> None:
        for field in ("roles", "deny_writes", "deny_commands"):
            assert_texts(getattr(provider, field) or (), f"`{field}`")
        assert provider.roles is None or provider.roles, "It binds no role. None binds them all."
        assert provider.deny_writes or provider.deny_commands or provider.reminder, "It says nothing."
        for glob in provider.deny_writes:
            assert ".." not in glob.split("/") and "\\" not in glob, 'A glob is within the project, and uses "/".'

    def test_each_rule_reaches_the_policy(self, provider: Guard, stage: Stage) -> None:
        engine = stage.engine(plugin_of(stretto_guards=[replace(provider, name="subject")]), installed=[])
        stage.start(engine)
        guards = engine.call("run_policy", {"project_name": PROJECT}, paged=False)["guards"]
        [guard] = [guard for guard in guards if guard["name"] == "subject"]
        assert len(guard["denyWritePatterns"]) == len(provider.deny_writes), "A glob was read as a comment."


class CheckContract(NamedContract):
    """A check reports with an empty HOME and PATH, with or without a project, and changes nothing."""

    hook = "stretto_checks"
    _has_path = False

    def test_it_reports_on_a_bare_machine(self, provider: Check, stage: Stage) -> None:
        _assert_findings(provider.run(stage.engine()))

    def test_it_reports_where_a_run_is_open(self, provider: Check, stage: Stage) -> None:
        engine = stage.engine()
        stage.start(engine)
        try:
            findings = list(provider.run(engine))
        except Exception as error:
            raise AssertionError(f"It raised {error!r} once there was a project with an open run.") from error
        _assert_findings(findings)

    def test_it_changes_nothing(self, provider: Check, stage: Stage) -> None:
        engine = stage.engine()
        before = files_in(stage.root)
        list(provider.run(engine))
        assert files_in(stage.root) == before


def _assert_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        assert isinstance(finding, Finding)
        assert finding.status in ("ok", "warning", "error")
        assert finding.subject.strip() and finding.message.strip()
