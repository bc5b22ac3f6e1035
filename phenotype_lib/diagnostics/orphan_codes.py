"""Codes that are not on a definition's list and look as if they belong there."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse
from typing_extensions import TypedDict

from phenotype_lib.code_similarity.curation_data import CurationData
from phenotype_lib.code_similarity.loading import described
from phenotype_lib.criteria import Count
from phenotype_lib.curation.neighbours import likely_members
from phenotype_lib.dataset import Dataset
from phenotype_lib.engine.columns import MatrixColumns
from phenotype_lib.engine.timeline import rows_of
from phenotype_lib.library import Entry
from phenotype_lib.library.wildcards import KnownCodes
from phenotype_lib.vocabulary import Vocabulary, is_group

SAMPLE = 50_000
"""Patients whose histories show which codes go together."""
LEAST_CHANCE, MOST_GUESSES = 0.05, 20


class Suggestion(TypedDict):
    code: str
    reason: str
    chance: float | None
    """None where no guess is involved."""


class OrphanCodes:
    """Finds them in one dataset, and in the workspace's vocabulary."""

    def __init__(
        self, dataset: Dataset, vocabulary: Vocabulary, known: KnownCodes, listed: Collection[str]
    ) -> None:
        self.dataset, self.vocabulary, self.known, self.listed = dataset, vocabulary, known, listed

    def of(
        self, entry: Entry, *, used: Collection[str], new: Collection[str], gone: Collection[str]
    ) -> list[Suggestion]:
        """`used` are the newer data's codes, `new` those that the older lacks, and `gone` the
        entry's that died out or were retired. What a curator rejected is not offered again."""
        decided = {*entry.codes, *entry.provenance.rejected}
        found: dict[str, Suggestion] = {}
        for code, reason in self._successors(entry, used, new, gone):
            if code not in decided and not is_group(code):
                found.setdefault(code, {"code": code, "reason": reason, "chance": None})
        candidates = sorted(set(new) - decided - found.keys())
        # A rule's parts are different diseases, which no one code resembles.
        if candidates and isinstance(entry.definition, Count):
            rejected = entry.provenance.rejected
            for guess in likely_members(
                self._sample, entry.name, entry.codes, rejected, candidates, MOST_GUESSES
            ):
                if guess["chance"] >= LEAST_CHANCE:
                    code, reason, chance = guess["code"], guess["reason"], guess["chance"]
                    found[code] = {"code": code, "reason": reason, "chance": chance}
        return list(found.values())

    def _successors(
        self, entry: Entry, used: Collection[str], new: Collection[str], gone: Collection[str]
    ) -> Iterator[tuple[str, str]]:
        for pattern in entry.provenance.patterns:
            yield from ((code, f"matches {pattern}") for code in self.known.matches(pattern))
        below = self.vocabulary.ancestors(self.vocabulary.descendants(entry.codes))
        for code, line in below.items():
            parent = next((each for each in line if each in entry.codes), None)
            if parent and (code in new or parent in gone):
                yield code, f"lies under {parent}"
        yield from _linked_by_gems(self.vocabulary.counterparts(entry.codes), used, new, gone)

    @cached_property
    def _sample(self) -> CurationData:
        return code_sample(self.dataset, self.vocabulary, self.listed)


def code_sample(dataset: Dataset, vocabulary: Vocabulary, listed: Collection[str]) -> CurationData:
    """A listed code that the dataset lacks has an empty column, and is compared by its name."""
    stored = dataset.codings.columns
    codes = [*stored["code"], *sorted(set(listed) - set(stored["code"]))]
    blocks, wanted = [], SAMPLE
    for shard in range(dataset.shards):
        patients = dataset.patients(shard)["patient"].head(wanted)
        blocks.append(_counts(dataset, shard, patients, stored["code_id"], len(codes)))
        if not (wanted := wanted - len(patients)):
            break
    counts = sparse.vstack(blocks, format="csc")
    counts.sum_duplicates()
    return described(vocabulary, counts=counts, codes=codes)


def _counts(
    dataset: Dataset, shard: int, patients: pl.Series, code_ids: pl.Series, width: int
) -> sparse.csc_array:
    events = dataset.events(shard).filter(pl.col("patient").is_in(patients.implode()))
    shown = MatrixColumns(dataset.codings).of_frame(events.collect())
    patient, code, count = shown.select("patient", "code_id", "count")
    cells = rows_of(patients, patient.to_numpy()), rows_of(code_ids, code.to_numpy())
    return sparse.csc_array((count.to_numpy().astype(np.int32), cells), (len(patients), width))


def _linked_by_gems(
    counterparts: Mapping[str, list[str]],
    used: Collection[str],
    new: Collection[str],
    gone: Collection[str],
) -> Iterator[tuple[str, str]]:
    for listed, codes in counterparts.items():
        for code in codes:
            if code in new or (code in used and listed in gone):
                yield code, f"a GEM links it to {listed}"
