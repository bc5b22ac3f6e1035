"""What an OMOP row only points to: its concepts, its visit's type and its provider's specialty."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from phenotype_lib.sources.layout import looked_up
from phenotype_lib.tables import Table, text_batches
from phenotype_lib.tables.folder import Export
from phenotype_lib.tables.table import NULLS_OR_WORDS, filled
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.vocabulary.athena import read_concepts
from phenotype_lib.vocabulary.omop import UNRESOLVED, Omop
from phenotype_lib.vocabulary.spelling import whole_number

PERSON = whole_number(pl.col("person_id"))
_VISIT_ID, _PROVIDER_ID = "visit_occurrence_id", "provider_id"
_VISIT = filled(whole_number(pl.col(_VISIT_ID)))
_VISIT_KEY = PERSON.hash(1) ^ _VISIT.hash(2)
_CONCEPT_TABLES = ("concept", "2b_concept")  # ids above two billion are a site's own


def concept_id(column: str) -> pl.Expr:
    """As text, and null for none."""
    return filled(whole_number(pl.col(column)), ("0", *NULLS_OR_WORDS))


@dataclass(frozen=True)
class Lookups:
    concepts: pl.DataFrame
    """`id`, `name`, `code` with its `system` and `local` part, `text`, and whether it is `known`
    and whether it codes an `event`."""
    visits: pl.DataFrame | None
    """`key` and `type`, by `key`."""
    providers: pl.DataFrame | None
    """`id` and `specialty`."""

    @classmethod
    def of(
        cls,
        export: Export,
        columns: Sequence[tuple[Table, Mapping[str, str]]],
        visits: Sequence[Table],
    ) -> Self:
        """`columns` names each table's columns of concept ids, under what they are for."""
        providers = export.frame("provider", [_PROVIDER_ID], ["specialty_concept_id"]).select(
            id=whole_number(pl.col(_PROVIDER_ID)), specialty=concept_id("specialty_concept_id")
        )
        used = [providers.select(id="specialty", event=False)]
        for table, named in columns:
            for rows in text_batches(table, list(named.values()), checked_later=True):
                for use, name in named.items():
                    distinct = rows[name].unique().to_frame()
                    is_event = use in ("source", "standard")
                    used.append(distinct.select(id=concept_id(name), event=is_event))
        ids = pl.concat(used).drop_nulls().group_by("id").agg(pl.col("event").any())
        concepts = _concepts(export, ids)
        text = partial(looked_up, keys=concepts["id"], values=concepts["text"])
        providers = providers.drop_nulls().unique("id", keep="first")
        providers = providers.with_columns(text(pl.col("specialty")))
        visits = [table for table in visits if table.has(_VISIT_ID)]
        kind = text(concept_id("visit_concept_id")).cast(pl.Categorical)
        types = [
            rows.filter(_VISIT.is_not_null()).select(key=_VISIT_KEY, type=kind)
            for table in visits
            for rows in text_batches(
                table, ["person_id", _VISIT_ID, "visit_concept_id"], checked_later=True
            )
        ]
        return cls(
            concepts,
            pl.concat(types).sort("key") if visits else None,
            providers if export.named("provider") else None,
        )

    @property
    def all_known(self) -> bool:
        return self.concepts.filter("event")["known"].all()

    def names(self) -> pl.LazyFrame:
        return self.concepts.select("system", "name", code="local").drop_nulls().lazy()

    def concept(self, column: str, what: str) -> pl.Expr:
        return looked_up(whole_number(pl.col(column)), self.concepts["id"], self.concepts[what])

    def setting(self, table: Table) -> dict[str, pl.Expr]:
        """`visit`, `visit_type` and `specialty`, as far as the export has them."""
        fields = {}
        if table.has(_VISIT_ID):
            fields["visit"] = _VISIT
            if self.visits is not None:
                types = partial(_visit_types, self.visits)
                fields["visit_type"] = _VISIT_KEY.map_batches(types, pl.String)
        if table.has(_PROVIDER_ID) and self.providers is not None:
            fields["specialty"] = looked_up(whole_number(pl.col(_PROVIDER_ID)), *self.providers)
        return fields


def _visit_types(visits: pl.DataFrame, keys: pl.Series) -> pl.Series:
    """A binary search, since there are too many visits to index anew for each batch."""
    if visits.is_empty():
        return pl.Series(dtype=pl.String).clear(len(keys))
    known, wanted = visits["key"].to_numpy(), keys.to_numpy()
    order = np.argsort(wanted)
    places = np.empty(len(wanted), np.uint32)
    places[order] = np.searchsorted(known, wanted.take(order)).clip(max=len(known) - 1)
    found = pl.Series(places).set(pl.Series(known.take(places) != wanted), None)
    return visits["type"].gather(found).cast(pl.String)


def _concepts(export: Export, used: pl.DataFrame) -> pl.DataFrame:
    used = used.with_columns(concept_id=pl.col("id").cast(pl.Int64, strict=False))
    rows = used.join(_coded(export, used["concept_id"].drop_nulls()), "concept_id", "left")
    bare = f"{UNRESOLVED}:" + pl.col("id")
    parts = pl.col("code").fill_null(bare).str.splitn(":", 2)
    return rows.select(
        "id",
        "name",
        "event",
        pl.col("code", "text").fill_null(bare),
        system=parts.struct[0],
        local=parts.struct[1],
        known=pl.col("vocabulary_id").is_not_null(),
    ).sort("id")


def _coded(export: Export, ids: pl.Series) -> pl.DataFrame:
    """By the workspace's vocabulary, which also resolves ATLAS's sets; else by the export's."""
    omop = load_vocabulary(export.workspace).omop
    known = omop.coded(ids)
    own = [path for name in _CONCEPT_TABLES for path in export.parts(name)]
    export.read += own
    others = ids.filter(~ids.is_in(known["concept_id"].implode()))
    if not (own and len(others)):
        return known
    rest = Omop([read_concepts(own, others)]).coded(others)
    is_free = ~pl.col("code").is_in(_listed(omop.concept_ids(rest["code"])))
    return pl.concat([known, rest.with_columns(pl.when(is_free).then(pl.col("code", "text")))])


def _listed(texts: Iterable[str]) -> pl.Series:
    return pl.Series(list(texts), dtype=pl.String).implode()
