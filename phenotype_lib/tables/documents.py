"""Users' YAML files. Every scalar stays text until its key says what it is: 007 is not 7."""

import difflib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, NoReturn

import yaml

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.places import Place
from phenotype_lib.tables.encoding import document_bytes

MAX_BYTES = 5 << 20
MAX_VALUES = 500_000
_FIXES = {"\t": "It has a tab there. Indent with spaces.", "`": "Remove the lines of backticks."}
_USUAL_FIX = (
    "Indent with spaces, close every bracket, and put quotes around text that holds any of "
    "* ? % # or a colon."
)
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Node:
    """A value with the place where it stands, so that an error can name its key."""

    value: Any
    """Text, None, a list or a dict of these. An absent key is None."""
    file: Path
    key: str = ""

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> "Node":
        return Node(self._mapping().get(key), self.file, f"{self.key}.{key}".lstrip("."))

    def fail(self, problem: str) -> NoReturn:
        """`problem` continues a sentence that starts with the key."""
        raise PhenoloopError(f"{self.file.name}: {self.key or 'the top level'} {problem}")

    def _mapping(self) -> dict[str, Any]:
        if not isinstance(self.value, dict | None):
            self.fail("must hold keys and values, such as {key: value}.")
        return self.value or {}

    def keys(self, *, required: Sequence[str] = (), optional: Sequence[str] = ()) -> "Node":
        """Check that this is a mapping of just these keys, and return it."""
        valid = [*required, *optional]
        for key in self._mapping():
            if key not in valid:
                hint = _hint(key, valid)
                self.fail(f"has the unknown key {key!r}.{hint} Valid keys: {', '.join(valid)}.")
        for key in required:
            if not self[key]:
                self.fail(f"needs the key {key!r}. Valid keys: {', '.join(valid)}.")
        return self

    def entries(self) -> dict[str, "Node"]:
        """A mapping whose keys the user chooses."""
        return {key: self[key] for key in self._mapping()}

    def items(self) -> list["Node"]:
        """A list. One value on its own is a list of one, and an absent key an empty one."""
        if not isinstance(self.value, list):
            return [self] if self else []
        return [Node(item, self.file, f"{self.key}[{n}]") for n, item in enumerate(self.value, 1)]

    def text(self, default: str | None = None) -> str:
        value = default if self.value is None else self.value
        if not isinstance(value, str):
            self.fail("needs a value." if value is None else "must be one value.")
        return value

    def texts(self) -> list[str]:
        return [item.text() for item in self.items()]

    def choice(self, choices: Sequence[str], default: str | None = None) -> str:
        text = self.text(default)
        spellings = {choice.lower(): choice for choice in choices}
        if text.lower() not in spellings:
            hint = _hint(text, choices)
            self.fail(f"cannot be {text!r}.{hint} Valid choices: {', '.join(choices)}.")
        return spellings[text.lower()]

    def flag(self, default: bool = False) -> bool:
        if (text := self.text(str(default)).lower()) not in _FLAGS:
            self.fail("must be true or false.")
        return _FLAGS[text]

    def integer(self, default: int | None = None, *, minimum: int | None = None) -> int:
        text = self.text(None if default is None else str(default))
        if not re.fullmatch(r"[-+]?[0-9]{1,18}", text):
            self.fail(f"must be a whole number, not {text!r}.")
        if minimum is not None and int(text) < minimum:
            self.fail(f"must be at least {minimum}.")
        return int(text)

    def number(self, default: float | None = None) -> float:
        text = self.text(None if default is None else str(default))
        if not re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?", text):
            self.fail(f"must be a number, not {text!r}.")
        return float(text)

    def day(self) -> date:
        try:
            return date.fromisoformat(self.text())
        except ValueError:
            self.fail("must be a date, written YYYY-MM-DD.")

    def path(self) -> Path:
        """A path, relative to the file that names it."""
        return self.file.parent / Path(self.text()).expanduser()


def _hint(text: str, valid: Sequence[str]) -> str:
    close = difflib.get_close_matches(text.lower(), valid, n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


@dataclass(frozen=True)
class YamlFile(Place):
    """Its value is text, None, or a list or dict of these."""

    file: Path


class _Loader(yaml.composer.Composer, yaml.CSafeLoader):
    """LibYAML parses. Its own composer would overflow the C stack on deep nesting."""

    def __init__(self, text: bytes) -> None:
        yaml.CSafeLoader.__init__(self, text)
        yaml.composer.Composer.__init__(self)


def load_yaml(path: str | os.PathLike[str]) -> YamlFile:
    file = Path(path).absolute()
    if not file.is_file():
        raise PhenoloopError(f"Cannot find the file {file}. Check the path.")
    if file.stat().st_size > MAX_BYTES:
        raise PhenoloopError(f"{file.name} is over {MAX_BYTES >> 20} MB. Is it the YAML file?")
    # Text copied from a page or a document has no-break spaces for spaces.
    text = document_bytes(file.read_bytes(), file.name).replace("\xa0".encode(), b" ")
    try:
        root = _Loader(text).get_single_node()
        return YamlFile(_Plain(file).of(root) if root else None, file)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        sign = text.decode("utf-8-sig")[mark.index : mark.index + 1] if mark else ""
        fix = _FIXES.get(sign, _USUAL_FIX)
        raise PhenoloopError(f"{file.name} is not valid YAML{where}. {fix}") from None


class _Plain:
    """Builds plain values from parsed YAML. It counts them, since aliases multiply."""

    def __init__(self, file: Path) -> None:
        self.file, self.values = file, 0

    def of(self, node: yaml.Node) -> Any:
        self.values += 1
        if self.values > MAX_VALUES:
            raise PhenoloopError(f"{self.file.name} holds more than {MAX_VALUES:,} values.")
        if isinstance(node, yaml.SequenceNode):
            return [self.of(item) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node)
        return None if node.tag.endswith(":null") else node.value

    def _mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            plain = self.of(value)
            if key.value == "<<" and isinstance(plain, dict):
                merged |= plain
            elif not isinstance(key.value, str) or key.value in own:
                raise PhenoloopError(
                    f"{self.file.name} repeats a key at line {key.start_mark.line + 1}. "
                    "Give each key once, as plain text."
                )
            else:
                own[key.value] = plain
        return merged | own
