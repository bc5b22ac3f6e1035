"""Where a value stands in a user's document, so that an error can name its key."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

from phenotype_lib.core.errors import DocumentError


@dataclass(frozen=True)
class Place:
    value: Any
    """As the user wrote it, unchecked."""
    file: Path | None
    key: str = ""

    def at(self, *path: str | int) -> "Place":
        """Goes as far as the user wrote: a shorthand has fewer levels than its long form.

        >>> Place({"include": [{}, {"any": "asthma"}]}, None).at("include", 1, "any", 0, "code").key
        'include[2].any'
        """
        key, value = self.key, self.value
        for step in path:
            if isinstance(step, str) and isinstance(value, dict):
                key, value = f"{key}.{step}", value.get(step)
            elif isinstance(step, int) and isinstance(value, list) and step < len(value):
                key, value = f"{key}[{step + 1}]", value[step]
        return replace(self, value=value, key=key.lstrip("."))

    def error(self, fault: str) -> DocumentError:
        """`fault` continues a sentence that starts with the key."""
        file = f"{self.file.name}: " if self.file else ""
        return DocumentError(f"{file}{self.key or 'the top level'} {fault}", self.key)

    def fail(self, fault: str) -> NoReturn:
        raise self.error(fault)
