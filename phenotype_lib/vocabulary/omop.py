"""OMOP's concept ids, for ATLAS concept sets and for OMOP tables."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from phenotype_lib.vocabulary.layer import Layer, first_layer_wins, stacked

UNRESOLVED = "OMOP"
"""The system of a concept id whose code was unknown at ingest."""


@dataclass(frozen=True)
class Omop:
    layers: Sequence[Layer]

    @property
    def loaded(self) -> bool:
        return any("concepts" in layer for layer in self.layers)

    @property
    def has_hierarchy(self) -> bool:
        """Whether `descendants` can know any: CONCEPT_ANCESTOR was added."""
        return any("ancestors" in layer for layer in self.layers)

    def concepts(self, ids: Iterable[int]) -> pl.DataFrame:
        """The rows of CONCEPT for the ids that are known, with `code` as `SYSTEM:code`."""
        rows = self._rows("concepts", "concept_id", ids)
        return rows.unique("concept_id", keep="first").sort("concept_id").collect()

    def concept_ids(self, codes: Iterable[str]) -> dict[str, int]:
        """The id of each code that has one; of several, a valid one."""
        wanted = list(codes)
        rows = stacked(self.layers, "concepts").filter(pl.col("code").is_in(wanted))
        best_last = rows.sort(pl.col("invalid_reason").is_not_null(), "layer", descending=True)
        bare = (re.fullmatch(f"{UNRESOLVED}:([0-9]+)", code) for code in wanted)
        known = dict(best_last.select("code", "concept_id").collect().iter_rows())
        return known | {match[0]: int(match[1]) for match in bare if match}

    def descendants(self, ids: Iterable[int]) -> set[int]:
        """The ids themselves and their valid descendants."""
        given = set(ids)
        below = self._rows("ancestors", "concept_id", given).collect()["descendant_id"]
        valid = self.concepts(below).filter(pl.col("invalid_reason").is_null())
        return given | set(valid["concept_id"])

    def mapped_to(self, ids: Iterable[int]) -> set[int]:
        """The concepts with a valid `Maps to` that points at one of these."""
        return set(self._rows("maps", "target_id", ids).collect()["concept_id"])

    def _rows(self, table: str, key: str, ids: Iterable[int]) -> pl.LazyFrame:
        wanted = pl.Series(list(ids), dtype=pl.Int64).implode()
        return first_layer_wins(stacked(self.layers, table).filter(pl.col(key).is_in(wanted)), key)
