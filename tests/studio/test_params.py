"""The parameters that the start dialog asks for."""

from support import refusal, seq, write_pack


def test_they_are_inherited_and_an_unconfirmed_pack_is_not_loaded(bench):
    bench.init(seq("build"), params={"rounds": {"type": "integer", "default": 2, "description": "How often"}})
    (child := bench.data / ".workflows/child").mkdir()
    (child / "workflow.yaml").write_text("extends: flow\nparams: {area: {}}\n")
    assert bench.person("pack_params", workflow="child")["params"] == [
        {"name": "rounds", "type": "integer", "description": "How often", "default": 2},
        {"name": "area", "type": "string", "description": None, "default": None},
    ]
    ran = bench.data / "ran"
    write_pack(bench.source / ".stretto/workflows/theirs", seq("build"), hooks=f"open({str(ran)!r}, 'w').close()")
    refusal("unknown_workflow", bench.person, "pack_params", workflow="theirs")
    assert not ran.exists()
