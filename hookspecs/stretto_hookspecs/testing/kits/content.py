"""The contracts of packs and validators."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, ClassVar

import pytest

from ... import Document, PackFolder, Validator, Violation
from ..sandbox import PERSON
from .base import ODD_VALUES, NamedContract, Stage, assert_texts, needs

_BUILT_IN_SCHEMAS: list[dict[str, Any]] = [{}, {"type": "object", "properties": {"title": {"type": "string"}}}]
_ODD_DOCUMENTS = [
    Document(format="md", text=""),
    Document(format="md", text="# 标题\n```\n\0", data={"title": None}),
    Document(format="html", text="<p><b>"),
    *(Document(format="json", text=repr(value), data=value) for value in ODD_VALUES),
]


class PackContract(NamedContract):
    """A pack loads, and exploring it finds no certain fault."""

    hook = "stretto_packs"

    def test_it_loads_and_has_no_certain_fault(self, provider: PackFolder, stage: Stage) -> None:
        assert Path(provider.path).is_absolute(), "Build its path from `__file__`."
        report = stage.engine().call("pack_check", {"pack": str(provider.path)}, caller=PERSON, paged=False)
        assert report["faults"] == []
        assert [finding["message"] for finding in report["findings"] if finding["severity"] == "fault"] == []


class ValidatorContract(NamedContract):
    """A dialect claims only its own schemas, and answers any document with violations, never with a crash."""

    hook = "stretto_validators"
    #: A schema in this dialect.
    schema: ClassVar[Mapping[str, Any] | None] = None
    #: A document that satisfies it, and one that does not.
    valid: ClassVar[Document | None] = None
    invalid: ClassVar[Document | None] = None

    def test_it_leaves_the_built_in_dialects_their_schemas(self, provider: Validator, stage: Stage) -> None:
        engine = stage.engine(installed=[])
        built_in = [dialect for name in ("core", "harmonia_dialect") for dialect in engine.provided_by(name)[self.hook]]
        if type(provider) in map(type, built_in):
            pytest.skip("It is a built-in dialect.")
        taken = [schema for schema in _BUILT_IN_SCHEMAS if provider.claims(schema)]
        assert taken == [], "Outside dialects are asked first, so this one would take every pack's schemas."

    def test_an_odd_schema_is_a_fault_and_never_a_crash(self, provider: Validator) -> None:
        sample = dict(self.schema or {})
        for schema in ({**sample, key: value} for key in [*sample, "$schema", "type"] for value in ODD_VALUES):
            if provider.claims(schema):
                assert_texts(provider.faults(schema), f"What `faults({schema})` returns")

    @needs("schema")
    def test_it_claims_and_describes_the_sample(self, provider: Validator) -> None:
        schema = self.schema or {}
        assert provider.claims(schema)
        assert list(provider.faults(schema)) == []
        assert provider.describe(schema, self.valid.format if self.valid else "md").strip()

    @needs("schema")
    def test_an_odd_document_never_crashes_it(self, provider: Validator) -> None:
        for document in _ODD_DOCUMENTS:
            self._violations(provider, document)

    @needs("schema", "valid")
    def test_a_valid_document_passes(self, provider: Validator) -> None:
        assert self.valid and self._violations(provider, self.valid) == []

    @needs("schema", "invalid")
    def test_an_invalid_document_is_refused_the_same_way_twice(self, provider: Validator) -> None:
        assert self.invalid
        assert self._violations(provider, self.invalid) == self._violations(provider, self.invalid) != []

    @needs("schema", "valid", "invalid")
    def test_a_mended_document_passes(self, provider: Validator) -> None:
        assert self.valid and self.invalid
        self._violations(provider, self.invalid)
        assert self._violations(provider, self.valid) == [], "It keeps the violations of an earlier document."

    def _violations(self, provider: Validator, document: Document) -> list[Violation]:
        schema, given = deepcopy(self.schema or {}), deepcopy(document)
        violations = list(provider.validate(schema, given))
        assert all(isinstance(found, Violation) and found.code and found.message for found in violations)
        assert (schema, given) == (self.schema, document), "It changed what it was given."
        return violations
