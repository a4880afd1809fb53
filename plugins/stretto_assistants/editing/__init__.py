"""What a client's setup is made of: files, and what is Stretto's in each. One list serves to install and to undo."""

from .edits import Entries, Value
from .files import (
    OWN_MARK,
    START_MARK,
    File,
    JsonFile,
    MarkedBlock,
    OwnFile,
    TomlFile,
    changes,
    own_files,
    read_json,
    read_toml,
    says_all_of,
)

__all__ = [
    "OWN_MARK",
    "START_MARK",
    "Entries",
    "File",
    "JsonFile",
    "MarkedBlock",
    "OwnFile",
    "TomlFile",
    "Value",
    "changes",
    "own_files",
    "read_json",
    "read_toml",
    "says_all_of",
]
