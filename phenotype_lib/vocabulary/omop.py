"""OMOP's concept ids, for ATLAS concept sets and for OMOP tables."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from phenotype_lib.vocabulary.hierarchy import GROUP
from phenotype_lib.vocabulary.layer import Layer, conform, first_layer_wins, stacked

UNRESOLVED = "OMOP"
"""The system of a concept id that has no code of its own."""
NO_CONCEPT = f"{UNRESOLVED}:0"
_UNITS = "UCUM"
_VISITS = {
    9201: ("IP", "Inpatient Visit"),
    9202: ("OP", "Outpatient Visit"),
    9203: ("ER", "Emergency Room Visit"),
    262: ("ERIP", "Emergency Room and Inpatient Visit"),
}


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

    @property
    def has_maps(self) -> bool:
        return any("maps" in layer for layer in self.layers)

    def coded(self, ids: Iterable[int]) -> pl.DataFrame:
        """As `concepts`, with a `code` that stands for one concept alone, and the `text` that it
        is stored as in an event's unit, result or type. Ingest and ATLAS sets both go by these.

        Of concepts that share a code, a valid one keeps it, and then the lowest id. The others,
        and those whose code is none of its system or would read as a pattern, are `OMOP:<id>`.
        """
        every = self._with_visits()
        rows = every.concepts(ids)
        owners = every._owners(rows["code"]).select("code", owner="concept_id")
        code, id_ = pl.col("code"), pl.col("concept_id")
        own = (id_ == pl.col("owner")) & (id_ != 0) & ~code.str.contains(f"^[^:]*{GROUP}:")
        bare = f"{UNRESOLVED}:" + id_.cast(pl.String)
        return (
            rows.join(owners, on="code", how="left", maintain_order="left")
            .with_columns(
                code=pl.when(own & ~code.str.contains("[*?]")).then(code).otherwise(bare),
                text=pl.when(own).then(code.str.strip_prefix(f"{_UNITS}:")).otherwise(bare),
            )
            .drop("owner")
        )

    def concepts(self, ids: Iterable[int]) -> pl.DataFrame:
        """The rows of CONCEPT for the ids that are known, with `code` as `SYSTEM:code`."""
        rows = self._rows("concepts", "concept_id", ids)
        return rows.unique("concept_id", keep="first").sort("concept_id").collect()

    def concept_ids(self, codes: Iterable[str]) -> dict[str, int]:
        """The id of each code that has one; of several, a valid one."""
        wanted = list(codes)
        owners = self._with_visits()._owners(pl.Series(wanted, dtype=pl.String))
        bare = (re.fullmatch(f"{UNRESOLVED}:([0-9]{{1,18}})", code) for code in wanted)
        return dict(owners.iter_rows()) | {match[0]: int(match[1]) for match in bare if match}

    def ids_of_texts(self, texts: Iterable[str]) -> dict[str, int]:
        """As `concept_ids`, for units too."""
        wanted = list(texts)
        units = self.concept_ids(f"{_UNITS}:{text}" for text in wanted)
        return {unit.partition(":")[2]: id_ for unit, id_ in units.items()} | self.concept_ids(
            wanted
        )

    def descendants(self, ids: Iterable[int]) -> set[int]:
        """The ids themselves and their valid descendants."""
        given = set(ids)
        return given.union(*self.below(given).values())

    def below(self, ids: Iterable[int]) -> dict[int, list[int]]:
        """The valid descendants of each id that has any."""
        links = self._rows("ancestors", "concept_id", ids).collect()
        known = self.concepts(links["descendant_id"].unique())
        valid = known.filter(pl.col("invalid_reason").is_null()).select(descendant_id="concept_id")
        links = links.join(valid, on="descendant_id", how="semi")
        return dict(links.group_by("concept_id").agg("descendant_id").iter_rows())

    def mapped_to(self, ids: Iterable[int]) -> dict[int, list[int]]:
        """For each id, the concepts with a valid `Maps to` that points at it."""
        links = self._rows("maps", "target_id", ids)
        return dict(links.group_by("target_id").agg("concept_id").collect().iter_rows())

    def _owners(self, codes: pl.Series) -> pl.DataFrame:
        rows = stacked(self.layers, "concepts").filter(pl.col("code").is_in(codes.implode()))
        rows = first_layer_wins(rows, "concept_id")
        best_first = rows.sort(pl.col("invalid_reason").is_not_null(), "concept_id")
        return best_first.select("code", "concept_id").unique("code", keep="first").collect()

    def _with_visits(self) -> "Omop":
        """Every reader stores these four kinds of visit, whatever vocabulary there is."""
        rows = [(id_, f"Visit:{code}", code, name) for id_, (code, name) in _VISITS.items()]
        visits = pl.LazyFrame(rows, ["concept_id", "code", "concept_code", "name"], orient="row")
        alike = dict.fromkeys(("domain_id", "vocabulary_id", "concept_class_id"), pl.lit("Visit"))
        visits = visits.with_columns(**alike, standard_concept=pl.lit("S"))
        return Omop([*self.layers, {"concepts": conform("concepts", visits)}])

    def _rows(self, table: str, key: str, ids: Iterable[int]) -> pl.LazyFrame:
        wanted = pl.Series(
            ids if isinstance(ids, pl.Series) else list(ids), dtype=pl.Int64
        ).implode()
        return first_layer_wins(stacked(self.layers, table).filter(pl.col(key).is_in(wanted)), key)
