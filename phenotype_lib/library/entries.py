"""Drafts and versions: a definition, and the record of how it came to be."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property

from typing_extensions import TypedDict

from phenotype_lib.core.codes import system_of
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.core.names import checked_name
from phenotype_lib.core.records import Countless, Number
from phenotype_lib.criteria import Count, Phenotype
from phenotype_lib.library.definitions import Definition, codes_of, part_names
from phenotype_lib.library.provenance import Provenance, ProvenanceRecord, StoredProvenance

DRAFT, IN_REVIEW, APPROVED, DEPRECATED = "draft", "in_review", "approved", "deprecated"
MAX_TEXT = 20_000
_REFERENCE = re.compile(r"(.+)@([0-9]{1,9}|draft)", re.DOTALL)


class EntrySummary(TypedDict):
    name: str
    version: Number | None
    ref: str
    kind: str
    state: str
    hash: str
    size: Number
    """The number of codes."""


class SharedEntryRecord(EntrySummary, ProvenanceRecord):
    """What any account may read of an entry."""

    review_hash: str
    codes: list[str]
    threshold: Number | None
    unit: str | None
    definition: Countless | None
    """Of a rule, a cohort or a model."""
    systems: list[str]
    author: str
    authors: list[str]
    saved_at: str
    approver: str | None
    approved_at: str | None
    deprecation: dict[str, str] | None


class EntryRecord(SharedEntryRecord, StoredProvenance):
    pass


@dataclass(frozen=True)
class Draft:
    """What is to be saved. A concept's codes may hold wildcards here."""

    name: str
    definition: Definition
    provenance: Provenance = field(default_factory=Provenance)


@dataclass(frozen=True)
class Deprecation:
    by: str
    at: str
    reason: str


@dataclass(frozen=True)
class Entry:
    """A stored draft (`version` is None) or version."""

    name: str
    version: int | None
    state: str
    definition: Definition
    hash: str
    provenance: Provenance
    authors: tuple[str, ...]
    """All who saved the draft, the last one last."""
    saved_at: str
    approver: str | None = None
    approved_at: str | None = None
    deprecation: Deprecation | None = None

    @property
    def kind(self) -> str:
        return self.definition.kind

    @property
    def ref(self) -> str:
        return reference(self.name, self.version)

    @property
    def author(self) -> str:
        return self.authors[-1]

    @property
    def review_hash(self) -> str:
        """Covers the notes, the reasons and the names of parts too: all that a reviewer reads."""
        return review_hash(self.definition, self.provenance)

    @property
    def phenotype(self) -> Phenotype:
        """The definition, for a caller that takes only a concept or a rule."""
        if not isinstance(self.definition, Phenotype):
            raise PhenoloopError(f"{self.name!r} is a {self.kind}. Name a concept or a rule.")
        return self.definition

    @cached_property
    def codes(self) -> tuple[str, ...]:
        return codes_of(self.definition)

    @property
    def size(self) -> int:
        return len(self.codes)

    @property
    def systems(self) -> tuple[str, ...]:
        """The code systems that data must have for a concept or rule to mean the same."""
        return tuple(sorted(set(map(system_of, self.codes + self.provenance.patterns))))

    def summary(self) -> EntrySummary:
        return {
            "name": self.name,
            "version": self.version,
            "ref": self.ref,
            "kind": self.kind,
            "state": self.state,
            "hash": self.hash,
            "size": self.size,
        }

    def to_json(self) -> EntryRecord:
        concept = self.definition if isinstance(self.definition, Count) else None
        return {
            **self.summary(),
            "review_hash": self.review_hash,
            "codes": list(self.codes),
            "threshold": concept.least if concept else None,
            "unit": concept.unit if concept else None,
            "definition": None if concept else self.definition.to_json(),
            "systems": list(self.systems),
            "author": self.author,
            "authors": list(self.authors),
            "saved_at": self.saved_at,
            "approver": self.approver,
            "approved_at": self.approved_at,
            "deprecation": asdict(self.deprecation) if self.deprecation else None,
            **self.provenance.to_json(),
        }


def predecessor(entry: Entry, versions: Sequence[Entry]) -> Entry | None:
    """The version that it takes, or took, the place of. `versions` are its name's, in order."""
    earlier = [v for v in versions if not entry.version or (v.version or 0) < entry.version]
    then = entry.approved_at
    in_use = [v for v in earlier if not v.deprecation or (then and v.deprecation.at > then)]
    return next(reversed(in_use or earlier), None)


def review_hash(definition: Definition, provenance: Provenance) -> str:
    read = {**provenance.to_json(), "origin": None, "vocabulary": None}
    named = [definition.to_json()] if part_names(definition) else []
    return content_hash([definition.hash, read, *named])


def reference(name: str, version: int | None) -> str:
    return f"{name}@{version or DRAFT}"


def parse_reference(text: str) -> tuple[str, str | None]:
    """
    >>> parse_reference("anxiety@2"), parse_reference("anxiety@draft"), parse_reference("a@b")
    (('anxiety', '2'), ('anxiety', 'draft'), ('a@b', None))
    """
    match = _REFERENCE.fullmatch(text.strip())
    name, version = match.groups() if match else (text, None)
    return checked_name(name, "library entry"), version


def entry_name(text: str) -> str:
    """The name under which an entry may be stored."""
    name, version = parse_reference(text)
    if version:
        raise PhenoloopError(f"Leave @{version} out of the name {name!r}: it means a version.")
    if name == "patient_id":
        raise PhenoloopError("The name patient_id is taken by a column of the output. Use another.")
    return name


def name_key(name: str) -> str:
    """Equal for names that a reader would take for one.

    >>> name_key("Insomnia.") == name_key("insomnia"), name_key("HIV+") == name_key("HIV-")
    (True, False)
    """
    return unicodedata.normalize("NFKC", name).casefold().rstrip(" .,;:")


def checked_text(text: str, what: str) -> str:
    if len(text) > MAX_TEXT or re.search("[\0\ud800-\udfff]", text):
        raise PhenoloopError(f"{what} must be plain text of at most {MAX_TEXT:,} characters.")
    return text
