"""Decides what of an entry may leave the workspace.

Modules that load Polars are imported where they are used, so that a comment need not wait for it.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from typing_extensions import TypedDict

from phenotype_lib.core.codes import SYSTEMS, expand, is_pattern, system_of
from phenotype_lib.core.records import Counted
from phenotype_lib.core.text import counted, some
from phenotype_lib.criteria import counts_in
from phenotype_lib.disclosure.releases import WHOLE, read_releases
from phenotype_lib.disclosure.texts import EXPERTS_ANSWER, Text, family_of, text_id, with_texts
from phenotype_lib.library.catalogue import all_drafts, all_versions
from phenotype_lib.library.definitions import criteria_of, own_codes, parts_in
from phenotype_lib.library.entries import Entry
from phenotype_lib.library.provenance import EXCLUDED, LISTED, Baseline, Provenance
from phenotype_lib.library.wildcards import KnownCodes
from phenotype_lib.models.model import Model
from phenotype_lib.workspace import Workspace


@dataclass(frozen=True)
class Objection:
    """Why a version is held back: what is part of its name or hash cannot be left out."""

    reason: str
    can_allow: bool = True


class DataCode(TypedDict):
    """A code that came from the data, and from no vocabulary or file."""

    code: str
    patients: Counted
    published: bool


class Disclosure:
    """Reads each table that it needs once, however many entries it is asked about."""

    def __init__(self, workspace: Workspace, known: KnownCodes | None = None) -> None:
        self.workspace, self.known = workspace, known or KnownCodes(workspace)
        self._ids: dict[str, set[str]] = {}
        self._fetched: dict[int, Entry] = {}
        self._name: dict[str, str | None] = {}
        self._released: dict[str, dict[str, bool]] = {}

    def prefetch(self, entries: Sequence[Entry]) -> None:
        """Look up many entries' codes, texts and releases in one go."""
        if not (entries := [entry for entry in entries if id(entry) not in self._fetched]):
            return
        self._fetched |= {id(entry): entry for entry in entries}
        codes = {code for entry in entries for code in held_codes(entry)}
        for provenance in (entry.provenance for entry in entries):
            families = filter(None, (family_of(each.reason) for each in provenance.decisions))
            codes |= {*provenance.rejected, *provenance.terms, *families}
        self._look_up(codes)
        with self.workspace.db.connect() as db:
            self._released |= read_releases(db, {entry.name for entry in entries})
        self.with_ids([text for entry in entries for text in self._fields(entry)])

    def with_ids(self, texts: Collection[str], entry: Entry | None = None) -> set[str]:
        """Those that hold a patient's id. A number that is one of the entry's codes is a code."""
        from phenotype_lib.library.patient_ids import ids_in, standard_codes

        if new := {text for text in texts if text not in self._ids}:
            self._ids |= {text: set() for text in new} | ids_in(self.workspace, new)
        if not (found := {text for text in texts if self._ids[text]}) or not entry:
            return found
        own = standard_codes(_judged_codes(entry))
        return {text for text in found if self._ids[text] - own}

    def texts(self, entry: Entry) -> list[Text]:
        """Each distinct free text that could leave with the entry."""
        self.prefetch([entry])
        fields = self._fields(entry)
        barred, out = self.with_ids(fields, entry), self._released.get(entry.ref, {})
        return [
            Text(
                text, tuple(at), text in barred, text not in barred and bool(out.get(text_id(text)))
            )
            for text, at in fields.items()
        ]

    def rewritten(self, entry: Entry, change: Callable[[str], str]) -> Entry:
        """The entry with a change to each free text."""
        self.prefetch([entry])
        return with_texts(entry, lambda _, text: change(text), is_named=self._is_named)

    def public(self, entry: Entry) -> Entry:
        """The entry with the same hash, its released text, and no other."""
        out = {each.text for each in self.texts(entry) if each.released}
        entry = self.rewritten(self._listed(entry), lambda text: text if text in out else "")
        provenance = entry.provenance
        codes = (*_judged_codes(entry), *held_codes(entry))
        shown = Provenance(
            notes=provenance.notes,
            references=provenance.references,
            decisions=provenance.decisions,
            patterns=provenance.patterns,
            # A dataset's own names never leave, nor do CPT's, which are licensed.
            terms={
                code: name
                for code in codes
                if system_of(code) != "CPT4"
                and (name := self._name[code] or provenance.terms.get(code))
            },
            omop={code: provenance.omop[code] for code in entry.codes if code in provenance.omop},
            vocabulary=provenance.vocabulary,
            tuned_for=provenance.tuned_for,
            uses=provenance.uses,
            baseline=self.workspace.gate.covered(provenance.baseline, Baseline),
        )
        return replace(entry, provenance=shown)

    def is_allowed(self, entry: Entry) -> bool:
        self.prefetch([entry])
        return bool(self._released.get(entry.ref, {}).get(WHOLE))

    def names_a_patient(self, entry: Entry) -> bool:
        from phenotype_lib.library.patient_ids import names_with_ids

        self.prefetch([entry])
        typed = (*self.identifying(held_codes(entry)), *entry.provenance.patterns)
        local = [code for code in typed if system_of(code) not in SYSTEMS]
        worded = [code for code in local if not code.partition(":")[2].strip("*?").isdigit()]
        names = names_with_ids(self.workspace, [*names_in(entry), *worded], _judged_codes(entry))
        return bool(names or self.with_ids(input_notes(entry), entry))

    def objections(self, entry: Entry, *, is_public: bool = False) -> list[Objection]:
        """`is_public` spares a version whose codes have become rare since it was published."""
        from phenotype_lib.disclosure.small_tables import small_inputs

        if self.names_a_patient(entry):
            return [Objection("its name or definition holds a patient's id", can_allow=False)]
        found, least = [], self.workspace.gate.minimum
        if set(input_notes(entry)) - {each.text for each in self.texts(entry) if each.released}:
            found.append(Objection("a note on one of its inputs is not released", can_allow=False))
        if self.is_allowed(entry):
            return found
        if not is_public and (rare := self.identifying(held_codes(entry))):
            codes = counted(len(rare), "local code")
            reason = f"it has {codes} that came from the data and that fewer than {least} patients"
            found.append(Objection(f"{reason} have"))
        if (small := small_inputs(self.workspace, entry)) is not None:
            # A rare code may be a patient's own text, so it stays out of messages.
            names = [each.name for each in small if each.kind != "code"]
            names += [counted(len(small) - len(names), "code")] * (len(names) < len(small))
            reason = f"its weight for {some(names) or 'the intercept'} rests on fewer than {least}"
            found.append(Objection(f"{reason} patients, whose outcomes it could give away"))
        return found

    def from_data(self, entry: Entry) -> list[DataCode]:
        self.prefetch([entry])
        codes = _judged_codes(entry)
        hidden = set(self.identifying(entry.provenance.rejected))
        return [
            {"code": code, "patients": self._patients[code], "published": code not in hidden}
            for code in codes
            if not self._name[code] and code not in self._written
        ]

    def identifying(self, codes: Iterable[str]) -> list[str]:
        """Local codes that only a few patients' rows gave us. Such a code may be any text."""
        least = self.workspace.gate.minimum
        local = [code for code in codes if least > 1 and system_of(code) not in SYSTEMS]
        self._look_up(local)
        return [
            code
            for code in local
            if not self._name[code] and self._patients[code] < least and code not in self._written
        ]

    def _look_up(self, codes: Iterable[str]) -> None:
        if new := {code for code in codes if code not in self._name}:
            self._name |= dict.fromkeys(new) | self.known.vocabulary.names(new)

    def _is_named(self, code: str) -> bool:
        return bool(self._name[code])

    def _listed(self, entry: Entry) -> Entry:
        """Without what no release lets out: rare rejected codes, and terms that are never shown."""
        provenance = entry.provenance
        hidden = set(self.identifying(provenance.rejected))
        codes = set(_judged_codes(entry)) - hidden
        provenance = replace(
            provenance,
            decisions=tuple(each for each in provenance.decisions if each.code not in hidden),
            terms={
                c: t for c, t in provenance.terms.items() if c in codes and system_of(c) != "CPT4"
            },
        )
        return replace(entry, provenance=provenance)

    def _fields(self, entry: Entry) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}

        def collect(field: str, text: str) -> str:
            found.setdefault(text, []).append(field)
            return text

        with_texts(self._listed(entry), collect, is_named=self._is_named)
        for note in input_notes(entry):
            collect("note on an input", note)
        return found

    @cached_property
    def _patients(self) -> Counter[str]:
        """In the dataset that has most: two datasets may hold the same people."""
        most: Counter[str] = Counter()
        for dataset in self.known.datasets:
            most |= Counter(dict(dataset.listable_codes().select("code", "patients").iter_rows()))
        return most

    @cached_property
    def _written(self) -> set[str]:
        """The codes that were spelled out in a file, that another site published, or that were
        typed and are of a system that no dataset has."""
        written: set[str] = set()
        in_data = set(map(system_of, self._patients))
        for entry in all_versions(self.workspace) + all_drafts(self.workspace):
            provenance, origin = entry.provenance, entry.provenance.origin
            typed = own_codes(entry.definition)
            typed -= set(expand(provenance.patterns, typed).codes)
            if "bundle" in origin and not origin.get("edited"):
                written |= set(_judged_codes(entry))
            elif "file" in origin:
                # Its other rejections were kept from earlier versions.
                written |= {each.code for each in provenance.decisions if each.reason == EXCLUDED}
                if origin.get("merged"):  # the others may be a session's
                    typed = {each.code for each in provenance.decisions if each.reason == LISTED}
                written |= typed
            elif "curated_on" not in origin and entry.kind == "concept":
                written |= {code for code in typed if system_of(code) not in in_data}
        return written


def _model(entry: Entry) -> Model | None:
    return Model.of(entry) if entry.kind == "model" else None


def _judged_codes(entry: Entry) -> tuple[str, ...]:
    return *all_codes(entry), *entry.provenance.rejected


def all_codes(entry: Entry) -> Sequence[str]:
    """Also those inside a model."""
    return model.codes if (model := _model(entry)) else entry.codes


def held_codes(entry: Entry) -> Sequence[str]:
    """Also those of a model's index and outcome, and those that narrow a rule's events."""
    if entry.kind == "concept":
        return entry.codes
    if not (model := _model(entry)):
        counts = (count for each in criteria_of(entry.definition) for count in counts_in(each))
        events = (count.events for count in counts)
        narrowing = (code for each in events for code in (*each.without, *(each.source or ())))
        return sorted({*entry.codes, *narrowing})
    asked = (code for code in model.setting.codes if not is_pattern(code))
    return sorted({*model.codes, *asked})


def input_notes(entry: Entry) -> list[str]:
    """Free text that is part of a model's hash."""
    notes = (each.note for each in model.inputs) if (model := _model(entry)) else ()
    return [note for note in notes if note and not EXPERTS_ANSWER.fullmatch(note)]


def names_in(entry: Entry) -> Iterator[str]:
    """Its own name, and those of the versions that it pins."""
    yield from (entry.name, *entry.provenance.uses)
    phenotypes = [entry.definition]
    if model := _model(entry):
        phenotypes = [each.phenotype for each in model.inputs if each.phenotype]
        yield from (each.name for each in model.inputs if each.phenotype)
    yield from (part.label for each in phenotypes for part in parts_in(each) if part.label)
