"""Users' YAML files. Every scalar stays text until its key says what it is: 007 is not 7."""

import itertools
import os
from dataclasses import dataclass
from pathlib import Path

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
    with file.open("rb") as stream:
        return YamlFile(parse_yaml(stream.read(MAX_BYTES + 1), file.name), file)


def parse_yaml(content: bytes, name: str) -> object:
    if len(content) > MAX_BYTES:
        raise PhenoloopError(f"{name} is over {MAX_BYTES >> 20} MB. Is it the YAML file?")
    # Text copied from a page or a document has no-break spaces for spaces.
    text = document_bytes(content, name).replace("\xa0".encode(), b" ")
    try:
        root = _Loader(text).get_single_node()
        return _plain(root, name) if root else None
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        sign = text.decode("utf-8-sig")[mark.index : mark.index + 1] if mark else ""
        fix = _FIXES.get(sign, _USUAL_FIX)
        raise PhenoloopError(f"{name} is not valid YAML{where}. {fix}") from None


def _plain(root: yaml.Node, name: str) -> object:
    values = itertools.count(1)  # aliases multiply them

    def plain(node: yaml.Node) -> object:
        if next(values) > MAX_VALUES:
            raise PhenoloopError(f"{name} holds more than {MAX_VALUES:,} values.")
        if isinstance(node, yaml.SequenceNode):
            return [plain(item) for item in node.value]
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else node.value
        merged, own = {}, {}
        for key, value in node.value:
            held = plain(value)
            if key.value == "<<" and isinstance(held, dict):
                merged.update(held)
            elif not isinstance(key.value, str) or key.value in own:
                raise PhenoloopError(
                    f"{name} repeats a key at line {key.start_mark.line + 1}. "
                    "Give each key once, as plain text."
                )
            else:
                own[key.value] = held
        return merged | own

    return plain(root)
