"""What events point to: their patients, encounters and drugs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import polars as pl

from phenotype_lib.sources.fhir.columns import CONTENT, ResourceColumns, columns_of
from phenotype_lib.sources.fhir.elements import Coding
from phenotype_lib.sources.fhir.lines import FAULTS, WHOLE, bad_line, read_resources
from phenotype_lib.sources.fhir.resources import Encounter, Medication
from phenotype_lib.tables import ROW

_VISITS = pl.Schema(
    {"visit": pl.String, "visit_end": pl.String, "visit_type": pl.String, "line": pl.Int64}
)
_RANKS = pl.Schema({"line": pl.Int64, "reference": pl.String, "rank": pl.Int64})


def target(reference: str | None, kind: str) -> str | None:
    """The id in a reference to a resource of this kind.

    >>> target("https://example.org/fhir/Patient/007/_history/2", "Patient")
    '007'
    """
    path, _, id = (reference or "").partition("/_history/")[0].rpartition("/")
    if path == kind or path.endswith(f"/{kind}"):
        return id
    return id.removeprefix("urn:uuid:") if id.startswith("urn:uuid:") else None


def targets(references: pl.Series, kind: str) -> pl.Series:
    """The `target` of each, null where it is empty. The usual form needs no closer look."""
    ids = references.str.strip_prefix(f"{kind}/")
    odd = (ids.str.len_bytes() == references.str.len_bytes()) | ids.str.contains("/", literal=True)
    if odd.any():
        distinct = references.filter(odd).unique()
        found = pl.Series([target(each, kind) for each in distinct.to_list()], dtype=pl.String)
        ids = references.replace_strict(distinct, found, default=ids)
    return ids.set(ids == "", None) if (ids == "").any() else ids


def first_text(*cells: pl.Expr) -> pl.Expr:
    return pl.coalesce(pl.when(cell != "").then(cell) for cell in cells)


@dataclass
class References:
    """A file is read only once an event needs it."""

    encounter_files: Sequence[Path]
    medication_files: Sequence[Path]

    @cached_property
    def medications(self) -> dict[str | None, Sequence[Coding]]:
        drugs = read_resources(self.medication_files, Medication)
        return {drug.id: drug.code.coding for drug in drugs if drug.id}

    def with_visits(self, events: pl.DataFrame, kind: str) -> pl.DataFrame:
        """Adds the `visit_end`, `visit_type` and `position` of each `visit` and `id`."""
        visits, ranks = self._encounters
        visits = visits.join(events.select("visit"), on="visit", how="semi")
        ranks = ranks.join(visits.select("line", "visit"), on="line", maintain_order="left")
        events = events.join(visits.drop("line"), on="visit", how="left", maintain_order="left")
        if ranks.is_empty():
            return events
        position = pl.col("rank").cast(pl.String)
        ranks = ranks.select("visit", id=targets(ranks["reference"], kind), position=position)
        ranks = ranks.unique(["visit", "id"], keep="first")
        return events.join(ranks, on=["visit", "id"], how="left", maintain_order="left")

    @cached_property
    def _encounters(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """`_VISITS`, the last of each id, and the `_RANKS` of their diagnoses and procedures."""
        visits, ranks, total = [_VISITS.to_frame()], [_RANKS.to_frame()], 0
        for path in self.encounter_files:
            start = total
            for batch in columns_of(path, WHOLE, Encounter, diagnoses=True):
                end = first_text(pl.col("period.end"), pl.col("period.start"))
                types = _visit_types(batch, path, total - start + 1)
                line = pl.col(ROW).cast(pl.Int64) + total
                visits.append(
                    batch.rows.select(visit="id", visit_end=end, visit_type=types, line=line)
                )
                ranked = pl.DataFrame(batch.diagnoses, _RANKS, orient="row", strict=False)
                ranks.append(ranked.with_columns(pl.col("line") + total))
                total += batch.length
        last = pl.concat(ranks).group_by("line", "reference", maintain_order=True).last()
        return pl.concat(visits).unique("visit", keep="last"), last.filter(pl.col("rank") != 0)


def _visit_types(batch: ResourceColumns, path: Path, first_line: int) -> pl.Series:
    """Of each row. Others depend on encounters, so none may be left out."""
    decode, places = msgspec.json.Decoder(Encounter).decode, batch.rows[CONTENT]
    types: list[str | None] = [None] * len(batch.contents)
    for place in places.unique(maintain_order=True):
        try:
            encounter = decode(batch.contents[place])
        except FAULTS:
            encounter = None
        if not encounter or encounter.resource_type != "Encounter":
            line = first_line + batch.rows[ROW].filter(places == place)[0]
            raise bad_line(path, line, "Encounter" if encounter else None)
        types[place] = encounter.visit_type
    return pl.Series(types, dtype=pl.String)[places]
