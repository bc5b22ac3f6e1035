"""Checks a bundle's definitions as a rules file's are, and says which format they need."""

from collections.abc import Sequence
from typing import Any

from phenotype_lib.core.codes import CodeError, canonical, is_pattern, respelled
from phenotype_lib.criteria import Age, Count, Criterion
from phenotype_lib.criteria.node import require
from phenotype_lib.criteria.parser import MAX_DAYS, MAX_DEPTH, MAX_PARTS
from phenotype_lib.criteria.trees import counts_in, has_empty_window, map_names, parts_of, walk
from phenotype_lib.library.definitions import criteria_of, require_plain
from phenotype_lib.library.entries import Entry, checked_text
from phenotype_lib.models.model import Model

# A level of a file is two nodes deep, and a pinned rule brings its own levels.
_MAX_NODE_DEPTH = 5 * MAX_DEPTH
_GROUPS = ("all", "any", "none")
_KEYS_OF_FORMAT_1 = {
    "concept": {"kind", "label", "codes", "threshold", "unit"},
    "rule": {"kind", "label", *_GROUPS, "days", "age", "sex"},
}


def fits_format_1(definition: dict[str, Any]) -> bool:
    if definition["kind"] == "model":
        return bool(definition["content"]["format"] == 1)
    parts = (part for key in _GROUPS for part in definition.get(key, ()))
    known = _KEYS_OF_FORMAT_1.get(definition["kind"], set())
    return definition.keys() <= known and all(map(fits_format_1, parts))


def _is_exact(code: str) -> bool:
    system, _, text = code.partition(":")
    try:
        return canonical(system, text) == respelled(code) and not is_pattern(code)
    except CodeError:
        return False


def check_definition(entry: Entry) -> None:
    phenotypes: Sequence[Criterion]
    if entry.kind == "model":
        model = Model.of(entry)
        codes, phenotypes = model.codes, [each.phenotype for each in model.inputs if each.phenotype]
    else:
        codes, phenotypes = list(entry.codes), criteria_of(entry.definition)
    exact = all(map(_is_exact, codes))
    require(exact, "It has a code that is not written in its one exact form.")
    if isinstance(entry.definition, Count):
        require_plain(entry.definition)
    for phenotype in phenotypes:
        _check(phenotype)


def _check(phenotype: Criterion) -> None:
    require(_depth(phenotype) <= _MAX_NODE_DEPTH, "It is nested too deeply.")
    require(len(counts_in(phenotype)) <= MAX_PARTS, f"It has more than {MAX_PARTS:,} parts.")
    if not fits_format_1(phenotype.to_json()):  # which allowed them, so the import warns instead
        require(not has_empty_window(phenotype), "It holds windows that have no day in common.")
    for part in walk(phenotype):
        checked_text(part.name + part.label, "The name of a part")
        ends = (part.least, part.most) if isinstance(part, Age) else getattr(part, "days", ())
        require(all(abs(end or 0) <= MAX_DAYS for end in ends), f"It reaches beyond {MAX_DAYS:,}.")
    # Publishing it again may withhold the names.
    require(map_names(phenotype, lambda _: "").hash == phenotype.hash, "It names a bare group.")


def _depth(part: Criterion) -> int:
    return 1 + max(map(_depth, parts_of(part)), default=0)
