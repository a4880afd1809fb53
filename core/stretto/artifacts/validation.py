"""What an artifact must contain: checked, and described for its author."""

from contextlib import suppress
from typing import Any

from stretto_hookspecs import Document, StrettoError, Violation, clip, decode_text, describe_error, fit, mask_secrets

from ..common import limits
from ..common.documents import DocumentError, parse_json, split_front_matter
from ..machine.run import Run
from ..packs.format import Step
from ..packs.references import base_id


def prepare(key: str, content: str) -> str:
    """The content as it will be stored."""
    try:
        too_large = len(content) > limits.ARTIFACT_BYTES or len(content.encode()) > limits.ARTIFACT_BYTES
    except UnicodeEncodeError as error:
        raise refusal(key, [Violation("invalid_text", f"character {error.start} is not valid Unicode")]) from None
    if too_large:
        raise StrettoError(
            "too_large",
            f'"{key}" is larger than the limit of {limits.ARTIFACT_BYTES >> 20} MiB. Nothing was saved. '
            "Shorten it, or put the bulk in a file of the project and name that file.",
        )
    if "\0" in content:
        raise refusal(key, [Violation("invalid_text", "it holds a NUL character")])
    return mask_secrets(decode_text(content.encode()))


def parse(text: str, format: str) -> Any:
    """What field paths read: the JSON value, or the front matter."""
    return _document(text, format).data


def _document(text: str, format: str) -> Document:
    data, body = None, text
    if format == "json":
        data = parse_json(text)
    elif format == "md" and text.lstrip().startswith("{"):
        # Harmonia's packs keep JSON in artifacts whose format they leave at its default.
        with suppress(DocumentError):
            data = parse_json(text)
    elif format == "md":
        data, body = split_front_matter(text)
    return Document(format=format, text=text, data=data, body_start=len(text) - len(body))


def violations(run: Run, schema_name: str, format: str, text: str) -> list[Violation]:
    if not text.strip():
        return [Violation("empty_content", "it is empty")]
    found, document = [], Document(format=format, text=text)
    try:
        document = _document(text, format)
    except DocumentError as error:
        if format == "json":
            return [Violation("invalid_json", str(error))]
        found.append(Violation("invalid_front_matter", f"its front matter is {error}"))
    schema = run.definition.source["schemas"].get(schema_name)
    if schema is not None:
        try:
            found += run.pack.providers.dialect_of(schema).validate(schema, document)
        except Exception as error:
            found.append(Violation("validator_failed", f"schemas/{schema_name}.json crashed: {describe_error(error)}"))
    return found


def summary(found: list[Violation]) -> str:
    shown = fit((clip(violation.message, 300) for violation in found), 2500)
    return "; ".join(shown) + (f"; and {len(found) - len(shown)} more" if len(shown) < len(found) else "")


def refusal(subject: str, found: list[Violation]) -> StrettoError:
    errors = fit(({"code": violation.code, "message": clip(violation.message, 300)} for violation in found), 2500)
    return StrettoError(
        "invalid_artifact",
        f'"{subject}" was not saved: {summary(found)}. Mend all of this and make the same call again; '
        "artifact_schema gives the full requirements.",
        {"errors": errors},
    )


def requirements(run: Run, key: str, only: Step | None = None) -> str:
    """What the artifact, or one of its steps, must contain."""
    name, spec = base_id(key), run.spec_of(key)
    parts = [spec.description]
    if spec.steps and not only:
        parts.append(
            "Write it in these steps, in order, naming each in `step`. The last step's content is the artifact."
        )
    for step in [only] if only else spec.steps:
        about = step.description or step.name
        parts.append(f"Step `{step.id}` ({step.format}){f': {about}' if about else ''}")
        parts.append(_described(run, f"{name}.{step.id}", step.format))
    if only is None or only is spec.steps[-1]:
        parts.append(_described(run, name, spec.format))
        if fields := run.tree.fields_read.get(name):
            where = "its JSON" if spec.format == "json" else "its YAML front matter (between `---` lines at the top)"
            parts.append(f"The workflow reads these fields of {where}, so state them truthfully: {', '.join(fields)}.")
    return "\n".join(filter(None, parts))


def _described(run: Run, schema_name: str, format: str) -> str | None:
    schema = run.definition.source["schemas"].get(schema_name)
    try:
        return None if schema is None else run.pack.providers.dialect_of(schema).describe(schema, format)
    except Exception as error:
        return f"(What schemas/{schema_name}.json requires cannot be shown: {describe_error(error)})"
