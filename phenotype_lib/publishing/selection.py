"""Chooses the versions that leave, and all that goes with each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from typing_extensions import TypedDict

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.diagnostics import chart_review, validation_results
from phenotype_lib.diagnostics.chart_review import ChartReviews
from phenotype_lib.disclosure.disclosure import Disclosure
from phenotype_lib.disclosure.withholding import Withheld, withheld, withheld_notes
from phenotype_lib.interchange.bundle import Published
from phenotype_lib.library.catalogue import all_versions
from phenotype_lib.library.entries import Entry
from phenotype_lib.library.evidence import VALIDATION
from phenotype_lib.library.patient_ids import names_with_ids
from phenotype_lib.models.card import Card, card_of
from phenotype_lib.workspace import Workspace

_CARD_FIGURES = (
    "cautions",
    "training",
    "censored_share",
    "evaluated_on",
    "performance",
    "out_of_time",
    "all_codes",
    "test_looks",
)


@dataclass(frozen=True)
class Version:
    """One version as the public sees it."""

    entry: Entry
    card: Card | None
    chart_review: ChartReviews | None
    validations: list[validation_results.ValidationResult]

    @property
    def names(self) -> Mapping[str, str]:
        return self.entry.provenance.terms

    @property
    def published(self) -> Published:
        evidence: dict[str, Mapping[str, object]] = (
            {"chart_review": self.chart_review} if self.chart_review else {}
        )
        if self.validations:
            evidence[VALIDATION] = {"results": self.validations}
        if card := self.card:
            inputs = [
                {"patients": each["patients"], "interval": each["interval"]}
                for each in card["inputs"]
            ]
            evidence["card"] = {key: card.get(key) for key in _CARD_FIGURES} | {"inputs": inputs}
        return Published(self.entry, evidence)


class HeldBack(TypedDict):
    ref: str
    reasons: list[str]


@dataclass
class PublishedVersions:
    versions: list[Version] = field(default_factory=list)
    """By name, and then by number."""
    held_back: list[HeldBack] = field(default_factory=list)
    can_allow: bool = False
    """Whether `allow` would let any of those out."""
    allowed: list[Entry] = field(default_factory=list)
    """Those that are allowed for the first time."""
    withheld: list[Withheld] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        held = [f"Held back {e['ref']}: {'; '.join(e['reasons'])}." for e in self.held_back]
        advice = "Read `phenoloop library preview NAME@V`. If it is safe, pass --allow NAME@V."
        return [*held, *[advice] * self.can_allow, *withheld_notes(self.withheld)]


def select_versions(
    disclosure: Disclosure, *, allow: Collection[str], public: Collection[str]
) -> PublishedVersions:
    """All versions but those with an objection that `allow` does not overrule.

    `public` are those that the folder holds already.
    """
    entries = all_versions(disclosure.workspace)
    if unknown := sorted(set(allow) - {entry.ref for entry in entries}):
        raise PhenoloopError(f"--allow names {unknown[0]!r}, which is no version. Write NAME@V.")
    disclosure.prefetch(entries)
    selection, leaving = PublishedVersions(), []
    for entry in entries:
        found = disclosure.objections(entry, is_public=entry.ref in public)
        standing = [each for each in found if not (each.can_allow and entry.ref in allow)]
        if standing:
            # Reports of runs, which viewers read, repeat this.
            is_named = not names_with_ids(disclosure.workspace, [entry.name], entry.codes)
            ref = entry.ref if is_named else f"the version with the hash {entry.hash[:12]}"
            selection.held_back.append({"ref": ref, "reasons": [each.reason for each in standing]})
            selection.can_allow |= all(each.can_allow for each in standing)
            continue
        leaving.append(entry)
        selection.versions.append(_version(disclosure.workspace, disclosure.public(entry)))
        if entry.ref in allow and not disclosure.is_allowed(entry):
            selection.allowed.append(entry)
    selection.withheld = withheld(disclosure, leaving)
    return selection


def _version(workspace: Workspace, entry: Entry) -> Version:
    gate, names = workspace.gate, entry.provenance.terms
    card = card_of(workspace, entry, gate, names) if entry.kind == "model" else None
    if card:
        card["test_looks"]["total"] = None
    return Version(
        entry,
        card,
        chart_review.published(workspace, entry, gate),
        validation_results.published(workspace, entry),
    )
