"""Reads the definitions that `generate` is given: files, folders and library references."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from phenotype_lib import library
from phenotype_lib.cohort.reading import read_spec
from phenotype_lib.core.errors import NotFoundError, PhenoloopError
from phenotype_lib.core.text import counted
from phenotype_lib.criteria import CohortDefinition
from phenotype_lib.generation.report import Refusal
from phenotype_lib.interchange.atlas_cohort_reader import translate
from phenotype_lib.interchange.atlas_concepts import VocabularyConcepts
from phenotype_lib.interchange.atlas_keys import UnsupportedError
from phenotype_lib.interchange.reading import parse_json, read_bytes
from phenotype_lib.models.lookup import find
from phenotype_lib.tables.folder import natural_order
from phenotype_lib.vocabulary import Vocabulary
from phenotype_lib.workspace import Workspace

_ATLAS, _YAML = (".json",), (".yaml", ".yml")
_REFUSALS_SHOWN = 20
Given = str | os.PathLike[str]


@dataclass(frozen=True)
class Numbered:
    number: int
    """Its `cohort_definition_id`."""
    name: str
    """Its file's name, or `NAME@V`."""
    definition: CohortDefinition


@dataclass
class Refusals:
    found: list[Refusal] = field(default_factory=list)

    @contextmanager
    def noting(self, name: str) -> Iterator[None]:
        try:
            yield
        except UnsupportedError as error:
            self.found.append({"name": name, "reason": f"It uses {str(error).rstrip('.')}."})
        except PhenoloopError as error:
            self.found.append({"name": name, "reason": str(error).removeprefix(f"{name}: ")})

    def require_none(self, *, others: bool) -> None:
        if not self.found:
            return
        lines = [f"  {each['name']}: {each['reason']}" for each in self.found[:_REFUSALS_SHOWN]]
        if more := self.found[_REFUSALS_SHOWN:]:
            lines.append(f"  and {len(more):,} more")
        fix = ["Pass --partial to generate the others."] if others else []
        first = f"{counted(len(self.found), 'definition')} cannot be run exactly:"
        raise PhenoloopError("\n".join([first, *lines, *fix]))


def read_definitions(
    workspace: Workspace, given: Sequence[Given], vocabulary: Vocabulary, refusals: Refusals
) -> list[Numbered]:
    sources = list(dict.fromkeys(each for item in given for each in _sources(workspace, item)))
    if not sources:
        raise PhenoloopError("Name a definition: a file, a folder or a cohort of the library.")
    numbers = _numbers(sources)
    documents, concepts = {}, VocabularyConcepts(vocabulary.omop)
    for path in sources:
        if isinstance(path, Path) and path.suffix.lower() in _ATLAS:
            with refusals.noting(path.name):
                documents[path] = _expression(path)
    concepts.prepare(documents.values())
    found = []
    for source, number in numbers.items():
        with refusals.noting(name := source.name if isinstance(source, Path) else source):
            if isinstance(source, str):
                found.append(Numbered(number, name, _stored(workspace, source)))
            elif source in documents:
                found.append(Numbered(number, name, translate(documents[source], name, concepts)))
            elif source.suffix.lower() in _YAML:
                spec = read_spec(workspace, source, needs_dataset=False)
                found.append(Numbered(number, name, spec))
    return found


def _sources(workspace: Workspace, given: Given) -> list[Path] | list[str]:
    """Files, or the `NAME@V` of a library reference."""
    path = Path(given)
    if path.is_dir():
        visible = (each for each in path.iterdir() if not each.name.startswith("."))
        files = [each.absolute() for each in visible if each.suffix.lower() in _ATLAS + _YAML]
        if not files:
            raise PhenoloopError(f"{path} holds no .json or .yaml file. Name the folder that does.")
        return sorted(files, key=natural_order)
    if path.suffix.lower() in _ATLAS + _YAML:
        if not path.is_file():
            raise PhenoloopError(f"Cannot find {path}. Check the path.")
        return [path.absolute()]
    if path.exists():
        raise PhenoloopError(f"{path} is no ATLAS cohort (.json) and no cohort file (.yaml).")
    if len(path.parts) > 1:
        raise NotFoundError(f"Cannot find {path}. Check the path.")
    return [find(workspace, str(given)).ref]


def _numbers(sources: Sequence[Path | str]) -> dict[Path | str, int]:
    """A file's or an entry's name, if that is a number. The others take the free ones, from 1."""
    owners: dict[int, Path | str] = {}
    for path in sources:
        name = path.stem if isinstance(path, Path) else path.rpartition("@")[0]
        if re.fullmatch("[0-9]{1,18}", name):
            other = owners.setdefault(int(name), path)
            if other != path:
                raise PhenoloopError(f"{other} and {path} would have one id. Rename one of them.")
    named = {source: number for number, source in owners.items()}
    free = (number for number in count(1) if number not in owners)
    return {source: named[source] if source in named else next(free) for source in sources}


def _expression(path: Path) -> dict[str, object]:
    """WebAPI wraps the definition in an object, at times as text."""
    document = parse_json(read_bytes(path), path.name)
    if isinstance(document, dict) and "expression" in document:
        inner = document["expression"]
        document = parse_json(inner.encode(), path.name) if isinstance(inner, str) else inner
    if not isinstance(document, dict) or "PrimaryCriteria" not in document:
        raise PhenoloopError("It is no ATLAS cohort definition, since it has no PrimaryCriteria.")
    return document


def _stored(workspace: Workspace, ref: str) -> CohortDefinition:
    entry = library.get(workspace, ref)
    if not isinstance(entry.definition, CohortDefinition):
        raise PhenoloopError(f"It is a {entry.kind}. Use it in a cohort file, and give that.")
    return entry.definition
