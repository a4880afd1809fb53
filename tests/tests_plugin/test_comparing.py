from hypothesis import given, settings
from hypothesis import strategies as st

from stretto_hookspecs import CaseResult
from stretto_tests.comparing import combine, compare

OUTCOMES = {"p": "passed", "f": "failed", "s": "skipped"}


def cases(group=None, **outcomes):
    return [CaseResult(id=id, outcome=OUTCOMES[letter], group=group) for id, letter in outcomes.items()]


def by_id(tests):
    return {test.id: test for test in tests}


def kinds(found):
    return {name: sorted(ids) for name, ids in vars(found).items() if ids and name != "now"}


def test_each_change_of_outcome_has_its_kind():
    before = cases(a="p", b="p", c="p", d="f", e="f", f="s", g="f", h="s")
    assert kinds(compare(by_id(before), cases(a="f", b="s", d="f", e="p", f="f", i="f", j="p", k="s"))) == {
        "broken": ["a", "f"],
        "lost": ["b", "c"],
        "already_failing": ["d"],
        "gained": ["e", "j"],
        "new_failing": ["i"],
    }


def test_ids_that_change_are_compared_by_count_within_their_group():
    before = by_id(cases("g", a="p", b="p", c="f"))
    assert kinds(compare(before, cases("g", x="f", y="p", z="p"))) == {"already_failing": ["c"]}
    assert kinds(compare(before, cases("g", x="f", y="f", z="p"))) == {"already_failing": ["c"], "broken": ["b"]}
    assert kinds(compare(before, cases("g", x="p") + cases("other", y="p"))) == {"lost": ["b"], "gained": ["y"]}


def test_a_new_namesake_does_not_take_an_old_failure_for_its_own():
    now = cases("a", **{"a": "p", "a #2": "f"})
    assert kinds(compare(by_id(cases(a="f")), now)) == {"already_failing": ["a"], "gained": ["a′"]}


def test_only_an_old_test_that_passes_in_one_of_two_runs_is_flaky():
    before = by_id(cases(a="p", b="p", c="p", d="p", own="p"))
    first, second = cases(a="f", b="f", c="p", d="f", own="p"), cases(a="p", b="f", c="f", d="s", own="f")
    found = combine(compare(before, first), compare(before, second), {"own"})
    assert kinds(found) == {"flaky": ["a", "c"], "broken": ["b", "d", "own"]}


@settings(derandomize=True, database=None, deadline=None)
@given(*[st.lists(st.sampled_from("pfs"), max_size=6)] * 2)
def test_a_group_with_fewer_passes_never_looks_sound(old, new):
    before, now = (cases("g", **{f"{run}{n}": x for n, x in enumerate(row)}) for run, row in enumerate((old, new)))
    found = compare(by_id(before), now)
    assert len(found.now) == len(now)
    if new.count("p") < old.count("p") or new.count("f") > old.count("f"):
        assert found.lost or found.broken or found.new_failing
