"""Turns paths in the working folder into those of its copy."""

import os
import re
from pathlib import Path


class Paths:
    def __init__(self, source: Path, copy: Path, data_dir: Path) -> None:
        self.source, self.copy = source, copy
        #: Folders within the source that are not its code, and are used where they are.
        self.staying = [data_dir] if source in data_dir.parents else []

    def is_code(self, path: Path) -> bool:
        return path.is_relative_to(self.source) and not any(map(path.is_relative_to, self.staying))

    def twin(self, path: Path) -> Path:
        return self.copy / path.relative_to(self.source)

    def moved(self, path: Path) -> Path:
        real = Path(os.path.realpath(path))
        return self.twin(real) if self.is_code(real) else path

    def in_text(self, text: str) -> str:
        def whole(folder: Path) -> str:
            return re.escape(str(folder)) + r"(?![\w.+@~-])"

        staying = "".join(f"(?!{whole(folder)})" for folder in self.staying)
        return re.sub(rf"(?<![\w.-]){staying}{whole(self.source)}", lambda _: str(self.copy), text)

    def link_target(self, link: Path) -> Path:
        """What the twin of a link in the working folder must hold. It never leads back to the working folder's code."""
        return self.moved(Path(os.path.normpath(link.parent / link.readlink())))
