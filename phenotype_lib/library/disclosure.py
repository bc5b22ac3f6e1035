"""Decides what of an entry may leave the workspace."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import polars as pl

from phenotype_lib.codes import SYSTEMS, expand, system_of
from phenotype_lib.library.catalogue import all_drafts, all_versions
from phenotype_lib.library.definitions import ModelDefinition, Rule
from phenotype_lib.library.entries import EXCLUDED, Entry, Provenance
from phenotype_lib.library.wildcards import KnownCodes
from phenotype_lib.library.wording import counted, some
from phenotype_lib.small_cells import COUNT_KEYS
from phenotype_lib.workspace import Workspace

REMOVED = "[removed]"
SHORTEST_ID = 5
"""Shorter ids cannot be told from years, doses and thresholds."""
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"\w+(?:[-./:]\w+)*")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_PEOPLE = (
    "patients?|pts?|people|persons?|cases?|subjects?|individuals?|participants?|members?"
    "|wom[ae]n|m[ae]n|males?|females?|child|children|adults?|deaths?"
)
# "7 patients", "seven women" and "n = 7", and not "type 2 patients" or "at least one case".
_COUNT = re.compile(
    r"(?<![\w.,<-])(?<!type )(?<!stage )(?<!grade )(?<!class )(?<!phase )"
    rf"(?:\d{{1,4}}|(?<!least )(?:{'|'.join(_NUMBERS)}))"
    rf"(?=(?:/[\d,]+)? (?:(?:out )?of (?:the |our )?(?:[\d,]+ )?)?(?:{_PEOPLE})\b(?!-))"
    r"|(?:(?<=\bn=)|(?<=\bn = ))\d{1,4}(?![.,]?\d)",
    re.IGNORECASE,
)


class Disclosure:
    """Reads each table that it needs once, however many entries it is asked about."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.known = workspace, KnownCodes(workspace)
        self._is_id: dict[str, bool] = {}
        self._studied: dict[int, Entry] = {}
        self._name: dict[str, str | None] = {}

    def study(self, entries: Sequence[Entry]) -> None:
        """Look up many entries' codes and words in one go."""
        entries = [entry for entry in entries if id(entry) not in self._studied]
        self._studied |= {id(entry): entry for entry in entries}
        codes = {
            code for entry in entries for code in (*all_codes(entry), *entry.provenance.rejected)
        }
        if new := {code for code in codes if code not in self._name}:
            self._name |= dict.fromkeys(new) | self.known.vocabulary.names(new)
        texts = (text for e in entries for _, text in (*free_text(e), *fixed_text(e)))
        terms = (term for entry in entries for term in entry.provenance.terms.values())
        self._ids_among({word for text in {*texts, *terms} for word in _possible_ids(text)})

    def _ids_among(self, words: set[str]) -> set[str]:
        if new := {word for word in words if word not in self._is_id}:
            found = self._patient_ids(new)
            self._is_id |= {word: word in found for word in new}
        return {word for word in words if self._is_id[word]}

    def public(self, entry: Entry) -> Entry:
        """The entry with the same hash, and nothing else that could point to a patient."""
        self.study([entry])
        given = entry.provenance
        clean = self.cleaner(entry)
        hidden = set(self.identifying(given.rejected))
        provenance = Provenance(
            notes=clean(given.notes),
            references=tuple(map(clean, given.references)),
            decisions=tuple(
                each if each.is_stock else replace(each, reason=clean(each.reason))
                for each in given.decisions
                if each.code not in hidden
            ),
            patterns=given.patterns,
            terms={code: name for code, name in self._terms(entry).items() if code not in hidden},
            omop={code: given.omop[code] for code in entry.codes if code in given.omop},
            vocabulary=given.vocabulary,
            tuned_for=clean(given.tuned_for),
            uses=given.uses,
            baseline=self.workspace.gate.cover(_counts_alone(given.baseline)),
        )
        ended = entry.deprecation
        deprecation = ended and replace(ended, reason=clean(ended.reason))
        return replace(entry, provenance=provenance, deprecation=deprecation)

    def cleaner(self, entry: Entry) -> Callable[[str], str]:
        """Takes patient ids and small counts of patients out of the entry's texts."""
        self.study([entry])
        gate = self.workspace.gate
        own = {code.partition(":")[2] for code in (*all_codes(entry), *entry.provenance.rejected)}

        def covered(count: re.Match[str]) -> str:
            word = count[0].casefold()
            number = _NUMBERS.index(word) + 1 if word in _NUMBERS else int(word)
            return gate.text(1) if gate.hides(number) else count[0]

        @cache
        def clean(text: str) -> str:
            ids = self._ids_among(_possible_ids(text)) - own
            for word in sorted(ids, key=len, reverse=True):
                text = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", REMOVED, text)
            return _COUNT.sub(covered, text)

        return clean

    def objections(self, entry: Entry) -> list[str]:
        """What could point to a patient and cannot be taken out, being part of the name or hash."""
        clean = self.cleaner(entry)
        fields = dict.fromkeys(field for field, text in fixed_text(entry) if clean(text) != text)
        found = [f"its {field} holds a patient's id or a small count" for field in fields]
        if rare := self.identifying(all_codes(entry)):
            found.append(
                f"it has {counted(len(rare), 'local code')} that came from the data and that "
                f"fewer than {self.workspace.gate.minimum} patients have"
            )
        if thin := self._thin_inputs(entry):
            found.append(
                f"its weight for {some(list(map(clean, thin)))} rests on fewer than "
                f"{self.workspace.gate.minimum} patients, whose outcomes it could give away"
            )
        return found

    def _thin_inputs(self, entry: Entry) -> list[str]:
        """A weight cannot be rounded like a count: the model would score differently."""
        if entry.kind != "model" or "bundle" in entry.provenance.origin:
            return []
        from phenotype_lib.models.card import card_of

        thin = card_of(self.workspace, entry, self.workspace.gate, names={})["thin_inputs"]
        # A rare code may be a patient's own text, so it stays out of messages.
        codes = set(all_codes(entry)).intersection(thin)
        return [name for name in thin if name not in codes] + (
            [counted(len(codes), "code")] if codes else []
        )

    def _terms(self, entry: Entry) -> dict[str, str]:
        """The vocabulary's, else its source's. A dataset's own never leave, nor do CPT's, which
        are licensed."""
        clean, terms = self.cleaner(entry), entry.provenance.terms
        return {
            code: name
            for code in (*all_codes(entry), *entry.provenance.rejected)
            if system_of(code) != "CPT4"
            and (name := self._name[code] or clean(terms.get(code, "")))
        }

    def from_data(self, entry: Entry) -> list[dict[str, Any]]:
        """The entry's codes that no vocabulary has and no file listed, with their patients."""
        self.study([entry])
        codes = (*all_codes(entry), *entry.provenance.rejected)
        return [
            {"code": code, "patients": self._patients[code]}
            for code in codes
            if not self._name[code] and code not in self._written
        ]

    def identifying(self, codes: Iterable[str]) -> list[str]:
        """Local codes that only a few patients' rows gave us. Such a code may be any text."""
        return [
            code
            for code in codes
            if system_of(code) not in SYSTEMS
            and not self._name[code]
            and code not in self._written
            and self._patients[code] < self.workspace.gate.minimum
            and self.workspace.gate.minimum > 1
        ]

    @cached_property
    def _patients(self) -> Counter[str]:
        """In the dataset that has most: two datasets may hold the same people."""
        most: Counter[str] = Counter()
        for dataset in self.known.datasets:
            most |= Counter(dict(dataset.codes().select("code", "patients").iter_rows()))
        return most

    @cached_property
    def _written(self) -> set[str]:
        """The codes that were spelled out in a file, or that another site published."""
        written: set[str] = set()
        for entry in all_versions(self.workspace) + all_drafts(self.workspace):
            given = entry.provenance
            if "bundle" in given.origin:
                written |= {*all_codes(entry), *given.rejected}
            elif "file" in given.origin and entry.kind == "concept":
                # Its other rejections were kept from earlier versions.
                written |= {each.code for each in given.decisions if each.reason == EXCLUDED}
                written |= set(entry.codes) - set(expand(given.patterns, entry.codes).codes)
        return written

    def _patient_ids(self, words: set[str]) -> set[str]:
        """Those of the words that are an id as they stand, in capitals, or in lower case."""
        spellings = {word: {word, word.upper(), word.lower()} for word in words}
        candidates = pl.Series(list(set().union(*spellings.values())), dtype=pl.String)
        found: set[str] = set()
        for dataset in self.known.datasets:
            for shard in set(dataset.shard_of(candidates).tolist()):
                ids = dataset.patients(shard)["patient_id"]
                found.update(ids.filter(ids.is_in(candidates.implode())))
        return {word for word in words if spellings[word] & found}


def all_codes(entry: Entry) -> Sequence[str]:
    """Also those inside a model."""
    if isinstance(entry.definition, ModelDefinition):
        from phenotype_lib.models.model import Model

        return Model.of(entry).codes
    return entry.codes


def free_text(entry: Entry) -> Iterator[tuple[str, str]]:
    """Each text that someone typed about the entry, after the name of its field."""
    provenance = entry.provenance
    fields = [
        ("notes", provenance.notes),
        ("tuned for", provenance.tuned_for),
        *(("reference", text) for text in provenance.references),
        *(
            (f"reason for {each.code}", each.reason)
            for each in provenance.decisions
            if not each.is_stock
        ),
        *(
            (f"name of {c}", term)
            for c, term in provenance.terms.items()
            if system_of(c) not in SYSTEMS
        ),
        ("deprecation", entry.deprecation.reason if entry.deprecation else ""),
    ]
    return ((field, text) for field, text in fields if text)


def fixed_text(entry: Entry) -> Iterator[tuple[str, str]]:
    """The same for the texts that are published as they are, or not at all."""
    yield "name", entry.name
    phenotypes = [entry.definition]
    if isinstance(entry.definition, ModelDefinition):
        from phenotype_lib.models.model import Model

        inputs = Model.of(entry).inputs
        phenotypes = [each.phenotype for each in inputs if each.phenotype]
        yield from (("input", each.name) for each in inputs if each.phenotype)
        yield from (("note on an input", each.note) for each in inputs if each.note)
    for rule in phenotypes:
        if isinstance(rule, Rule):
            yield from (("part", part.label) for part in rule.walk() if part.label)


def _counts_alone(baseline: dict[str, Any]) -> dict[str, Any]:
    """The listed fields of a baseline: counts, which the gate covers, and their code systems."""
    kept = {k: v for k, v in baseline.items() if k == "system" or k.endswith(COUNT_KEYS)}
    if "systems" in baseline:
        kept["systems"] = list(map(_counts_alone, baseline["systems"]))
    return kept


def _possible_ids(text: str) -> set[str]:
    """Words with a digit, whole (`A-1002`) and in their parts (`MRN:10023`)."""
    if not _DIGIT.search(text):
        return set()
    words = list(filter(_DIGIT.search, _WORD.findall(text)))
    parts = [p for word in words for marks in ("[:/]", "[-./:]") for p in re.split(marks, word)]
    return {w for w in (*words, *parts) if len(w) >= SHORTEST_ID and _DIGIT.search(w)}
