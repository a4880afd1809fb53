"""A pack that a host defines in Python. It is kept in the data folder, so that its runs are like any other."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from stretto_hookspecs import StrettoError, name_fault, quoted

from ..common.files import replace_file
from ..common.hashing import digest


def write_pack(
    data_dir: Path,
    name: str,
    workflow: Mapping[str, Any],
    roles: Mapping[str, str | Mapping[str, Any]],
    schemas: Mapping[str, Any],
) -> Path:
    for given in (name, *roles, *schemas):
        if fault := name_fault(given, "-_."):
            raise StrettoError(
                "invalid_name", f"{quoted(given)} cannot name a pack or a part of one: {fault}. Rename it."
            )
    try:
        files = {"workflow.json": json.dumps(workflow, allow_nan=False)}
        files |= {f"roles/{id}.md": _role_file(role) for id, role in roles.items()}
        files |= {f"schemas/{id}.json": json.dumps(_schema(schema)) for id, schema in schemas.items()}
    except (TypeError, ValueError) as error:
        raise StrettoError(
            "invalid_pack", f"The pack {quoted(name)} must be plain JSON values ({error}). Mend it."
        ) from None
    folder = data_dir / ".teams" / digest(json.dumps(files))[:12] / name
    for path, text in files.items():
        if not (folder / path).exists():
            replace_file(folder / path, text)
    return folder


def _role_file(role: str | Mapping[str, Any]) -> str:
    settings = {"writes": [], **({"prompt": role} if isinstance(role, str) else role)}
    prompt = settings.pop("prompt", "")
    return f"---\n{json.dumps(settings)}\n---\n{prompt}\n"


def _schema(schema: Any) -> Any:
    return schema.model_json_schema() if isinstance(schema, type) and issubclass(schema, BaseModel) else schema
