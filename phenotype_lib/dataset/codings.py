"""The codes that stored events go by: in a list, and as the columns of a matrix.

An event's `code_id` stands for a coding: its source's code, its standard code and its domain.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from phenotype_lib.core.codes.roles import (
    INGREDIENT,
    NO_CODE,
    PLAIN_DOMAINS,
    PRODUCT,
    REPEATING_DOMAINS,
    SOURCE,
    STANDARD,
)
from phenotype_lib.dataset.drug_map import DrugMaps, steps_from, targets
from phenotype_lib.dataset.layout import CODES
from phenotype_lib.dataset.records import SystemVolume
from phenotype_lib.workspace.store import Store

_ID, _CODE, _STANDARD = pl.col("code_id"), pl.col("code"), pl.col("standard")
IS_EVENT = ~pl.col("domain").is_in(REPEATING_DOMAINS).fill_null(False)
"""False for a coding whose rows only repeat events."""


def system_in(code: pl.Expr) -> pl.Expr:
    return code.str.splitn(":", 2).struct[0].alias("system")


def preferred_code(*, standard: bool) -> pl.Expr:
    """A coding's standard or source code, or the other where it lacks that one."""
    codes = [_STANDARD, _CODE] if standard else [_CODE, _STANDARD]
    return pl.coalesce(*(pl.when(code != NO_CODE).then(code) for code in codes), _CODE)


def read_codes(store: Store, path: str | None) -> pl.DataFrame:
    """`layout.CODES`. The file leaves out an empty column."""
    stored = [store.scan(path).collect()] if path else []
    return pl.concat([CODES.to_frame(), *stored], how="diagonal")


@dataclass(frozen=True)
class CodingView:
    """How codings are read."""

    drug_maps: DrugMaps = ()
    standard: bool = False
    """Whether a matrix shows standard codes, and not the source's."""
    keep_drug_codes: bool = False
    """Whether a matrix shows drugs by those codes, and not as their ingredients."""


@dataclass(frozen=True)
class Codings:
    table: pl.DataFrame
    """`layout.CODES`."""
    view: CodingView
    store: Store

    @cached_property
    def steps(self) -> pl.DataFrame:
        """The drug map of the codes here. Format 1 stored its own, which stands in."""
        codes = pl.concat([self._used["code"], self._used["standard"].drop_nulls()])
        mapped = steps_from(self.store, self.view.drug_maps, codes)
        stored = self._used.drop_nulls("ingredients").join(mapped, on="code", how="anti")
        stored = stored.select("code", target="ingredients").explode("target")
        return pl.concat([mapped, stored]).sort("code", "target")

    @cached_property
    def drugs(self) -> pl.DataFrame:
        """`code, target`: the ingredients of each package and product."""
        return targets(self.steps).filter("is_last").drop("is_last")

    @cached_property
    def names(self) -> pl.DataFrame:
        """`code_id, code, role, domain`: each code that a list can name an event by."""
        domain = system_in(preferred_code(standard=False)).replace_strict(
            PLAIN_DOMAINS, default=None, return_dtype=pl.String
        )
        used = self._used.with_columns(pl.col("domain").fill_null(domain))
        drugs = self._reached.join(used.drop("code"), on="code_id")
        roles = {
            SOURCE: used,
            STANDARD: used.drop_nulls("standard").with_columns(code=_STANDARD),
            PRODUCT: drugs.filter(~pl.col("is_last")),
            INGREDIENT: drugs.filter("is_last"),
        }
        return pl.concat(
            rows.select(_ID, _CODE, role=pl.lit(role), domain="domain")
            for role, rows in roles.items()
        )

    @cached_property
    def listable(self) -> pl.DataFrame:
        """`code_id, code, system, events`: the `names` of events, each once."""
        named = self.names if self._is_plain else self.names.unique(["code_id", "code"])
        events = self._events.select(_ID, "events")
        named = named.filter(_CODE != NO_CODE).join(events, on="code_id")
        return named.select(_ID, _CODE, system_in(_CODE), "events")

    @cached_property
    def shown(self) -> pl.DataFrame:
        """`code_id, code, column, source`, by `code_id`: where a matrix counts each coding.

        A combination drug has a column for each ingredient. A column's number is the first
        `code_id` that has its code from the source, so in most data the two are the same.
        """
        rows = self._events.select(_ID, _STANDARD, source=_CODE, code=_CODE)
        if self._is_plain:
            return rows.select(_ID, _CODE, column=_ID, source="source")
        rows = rows.with_columns(code=preferred_code(standard=self.view.standard))
        if not self.view.keep_drug_codes:
            parts = self._reached.filter("is_last").select(_ID, part=_CODE)
            rows = rows.join(parts, on="code_id", how="left")
            product = pl.when(_STANDARD.str.starts_with("RxNorm")).then(_STANDARD)
            rows = rows.with_columns(code=pl.coalesce("part", product, _CODE))
        first = self.table.filter(IS_EVENT).group_by("code").agg(column=_ID.min())
        further = _CODE.rank("dense") + self.table.select(_ID.max()).item()
        return (
            rows.filter(_CODE != NO_CODE)
            .join(first, on="code", how="left")
            .select(_ID, _CODE, pl.col("column").fill_null(further), "source")
            .sort("code_id", "column")
        )

    @cached_property
    def columns(self) -> pl.DataFrame:
        """`code_id, code, system` of a matrix's columns, by that number."""
        columns = self.shown.select(code_id="column", code=_CODE, system=system_in(_CODE))
        return columns if self._is_plain else columns.unique().sort("code_id")

    def are_columns(self, code_ids: Collection[int]) -> bool:
        """Whether each of these codings has a column to itself, under its own number."""
        if self._is_plain:
            return True
        ids = pl.Series(list(code_ids), dtype=pl.UInt32).implode()
        rows = self.shown.filter(_ID.is_in(ids) | pl.col("column").is_in(ids))
        return rows.height == len(code_ids) and (rows["code_id"] == rows["column"]).all()

    def systems(self) -> Mapping[str, SystemVolume]:
        """The events that go by a code of each system. One event may go by several."""
        return self._systems

    @cached_property
    def _systems(self) -> Mapping[str, SystemVolume]:
        events = pl.col("events")
        named = self.listable.unique(["code_id", "system"]).group_by("system")
        volumes = named.agg(events.sum(), unmapped_events=events.filter(self.is_unmapped).sum())
        return dict(zip(volumes["system"], volumes.drop("system").to_struct(), strict=True))

    @property
    def is_unmapped(self) -> pl.Expr:
        """Of a `code_id` and a `system`: whether it is a package that goes by no RxNorm code."""
        mapped = self.listable.filter(pl.col("system").str.starts_with("RxNorm"))["code_id"]
        return (pl.col("system") == "NDC") & ~_ID.is_in(mapped.implode())

    def stored_under(self, systems: Collection[str]) -> list[str]:
        """The systems under which a dataset's volume has the events that go by these."""
        named = self.listable.filter(pl.col("system").is_in(list(systems)))
        return self._events.join(named, on="code_id", how="semi")["system"].unique().to_list()

    @cached_property
    def _used(self) -> pl.DataFrame:
        return self.table.filter(pl.col("events") > 0)

    @cached_property
    def _events(self) -> pl.DataFrame:
        return self._used.filter(IS_EVENT)

    @cached_property
    def _is_plain(self) -> bool:
        """Whether the source gave codes alone, and none has ingredients."""
        return not (
            self.table["standard"].count() or self.table["domain"].count() or len(self.steps)
        )

    @cached_property
    def _reached(self) -> pl.DataFrame:
        """`code_id, code, is_last`: the `targets` of the standard code, or else of the source's."""
        drugs = targets(self.steps)
        by_standard = self._used.join(drugs, left_on="standard", right_on="code")
        by_source = self._used.join(by_standard, "code_id", "anti").join(drugs, on="code")
        return pl.concat(r.select(_ID, "is_last", code="target") for r in (by_standard, by_source))
