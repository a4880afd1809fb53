"""Keeps secrets out of what is stored as it is written, where masking them would change what is run."""

import json
import os
from collections.abc import Mapping
from typing import Any

from stretto_hookspecs import mask_secrets

HOLDS_SECRET = (
    "holds a secret, which the log would keep for good and agents would see. Have the program read it from an "
    "environment variable"
)


def holds_secret(value: Any, environment: Mapping[str, str] = os.environ) -> bool:
    text = json.dumps(value)
    return mask_secrets(text, environment) != text
