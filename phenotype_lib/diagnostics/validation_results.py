"""A validation as it is kept with a definition's hash, and as it is shown and published."""

from contextlib import suppress
from typing import cast

from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict

from phenotype_lib.core.records import Counted
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.diagnostics.accuracy import Accuracy, accuracy
from phenotype_lib.library.entries import Entry
from phenotype_lib.library.evidence import PUBLISHED, VALIDATION, attachments
from phenotype_lib.workspace import Workspace


class GroupCells(TypedDict):
    by: str
    group: str
    cells: list[Counted]


class StoredValidation(TypedDict):
    population: str
    file: str
    labels: str | None
    """With `file`: the hashes of the reference's path and of its content."""
    cells: list[Counted]
    held_out: list[Counted]
    groups: list[GroupCells]
    missed_codes: list[str]


class GroupAccuracy(Accuracy):
    by: str
    group: str


class Tables(Accuracy):
    held_out: Accuracy
    """Of the test part, from which no session and no list of missed codes learns."""
    groups: list[GroupAccuracy]


class ValidationResult(Tables):
    date: str
    population: str | None
    """Such as `dataset eicu`. None in what is published, and so in what a bundle brought."""


def tables_of(stored: StoredValidation, gate: Gate) -> Tables:
    return {
        **accuracy(stored["cells"], gate),
        "held_out": accuracy(stored["held_out"], gate),
        "groups": [
            {"by": each["by"], "group": each["group"], **accuracy(each["cells"], gate)}
            for each in ([] if _gives_away(stored, gate) else stored["groups"])
            # Where all are few, even the names of their groups would describe them.
            if not gate.hides(sum(each["cells"]))
        ],
    }


def _gives_away(stored: StoredValidation, gate: Gate) -> bool:
    splits: dict[str, list[list[int]]] = {}
    for each in stored["groups"]:
        splits.setdefault(each["by"], []).append(each["cells"])
    return any(
        gate.gives_away(*([cells[place] for cells in split] for split in splits.values()))
        for place in range(len(stored["cells"]))
    )


def results(workspace: Workspace, entry: Entry, gate: Gate) -> list[ValidationResult]:
    """The oldest first. One replaces an earlier one with the same population and the same file or
    labels. Without any, what the entry's bundle brought."""
    attached = attachments(workspace, entry)
    kept: list[tuple[str, StoredValidation]] = []
    for each in attached:
        if each.kind == VALIDATION:
            new = cast(StoredValidation, each.content)
            kept = [*(old for old in kept if not _replaces(new, old[1])), (each.at[:10], new)]
    imported = [each.content for each in attached if each.kind == PUBLISHED + VALIDATION]
    if imported and not kept:
        with suppress(ValidationError):  # a bundle's evidence may have any shape
            return TypeAdapter(list[ValidationResult]).validate_python(imported[-1].get("results"))
    return [
        {"date": date, "population": stored["population"], **tables_of(stored, gate)}
        for date, stored in kept
    ]


def published(workspace: Workspace, entry: Entry) -> list[ValidationResult]:
    return [each | {"population": None} for each in results(workspace, entry, workspace.gate)]


def _replaces(new: StoredValidation, old: StoredValidation) -> bool:
    same_reference = new["file"] == old["file"] or new["labels"] == old["labels"]
    return same_reference and new["population"] == old["population"]
