"""Chooses the versions that leave, and all that goes with each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from phenotype_lib.diagnostics import chart_review
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.interchange.bundle import Published
from phenotype_lib.library.catalogue import all_versions
from phenotype_lib.library.disclosure import Disclosure
from phenotype_lib.library.entries import Entry
from phenotype_lib.models.card import card_of
from phenotype_lib.workspace import Workspace

_CARD_FIGURES = (
    "cautions",
    "training",
    "censored_share",
    "evaluated_on",
    "performance",
    "out_of_time",
)


@dataclass(frozen=True)
class Version:
    """One version as the public sees it."""

    entry: Entry
    card: dict[str, Any] | None
    chart_review: dict[str, Any] | None

    @property
    def names(self) -> Mapping[str, str]:
        return self.entry.provenance.terms

    @property
    def published(self) -> Published:
        evidence = {"chart_review": self.chart_review} if self.chart_review else {}
        if card := self.card:
            inputs = [
                {key: each[key] for key in ("patients", "interval")} for each in card["inputs"]
            ]
            evidence["card"] = {key: card[key] for key in _CARD_FIGURES} | {"inputs": inputs}
        return Published(self.entry, evidence)


@dataclass
class Release:
    versions: list[Version] = field(default_factory=list)
    """By name, and then by number."""
    held_back: list[dict[str, Any]] = field(default_factory=list)


def release_of(
    disclosure: Disclosure, *, allow: Collection[str], public: Collection[str]
) -> Release:
    """All versions but those with an objection, unless they are allowed or already `public`."""
    entries = all_versions(disclosure.workspace)
    if unknown := sorted(set(allow) - {entry.ref for entry in entries}):
        raise PhenoloopError(f"--allow names {unknown[0]!r}, which is no version. Write NAME@V.")
    disclosure.study(entries)
    release = Release()
    for entry in entries:
        reasons = disclosure.objections(entry)
        if reasons and entry.ref not in allow and entry.ref not in public:
            name = disclosure.cleaner(entry)(entry.name)
            release.held_back.append({"ref": f"{name}@{entry.version}", "reasons": reasons})
        else:
            release.versions.append(_version(disclosure.workspace, disclosure.public(entry)))
    return release


def _version(workspace: Workspace, entry: Entry) -> Version:
    gate, names = workspace.gate, entry.provenance.terms
    card = card_of(workspace, entry, gate, names) if entry.kind == "model" else None
    return Version(entry, card, chart_review.published(workspace, entry, gate))
