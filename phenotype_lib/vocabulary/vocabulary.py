"""One view of all that a workspace knows about codes."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Protocol

import polars as pl

from phenotype_lib.core.codes import system_of
from phenotype_lib.dataset import drug_map
from phenotype_lib.vocabulary.bundled import bundled_gems, bundled_layer, inclusion_terms
from phenotype_lib.vocabulary.heading_names import shared_phrase
from phenotype_lib.vocabulary.hierarchy import GROUP, structural_parent
from phenotype_lib.vocabulary.layer import (
    CODE_SYSTEM,
    CURRENT,
    HEADING,
    RETIRED,
    Layer,
    conform,
    first_layer_wins,
    named_codes,
    one_row_per_code,
    stacked,
)
from phenotype_lib.vocabulary.omop import Omop
from phenotype_lib.vocabulary.package import icd_release
from phenotype_lib.vocabulary.search import Searcher
from phenotype_lib.workspace import Workspace, artefacts
from phenotype_lib.workspace.artefacts import Artefact
from phenotype_lib.workspace.store import Store

KIND = "vocabulary"


class HasDictionary(Protocol):
    def dictionary(self) -> pl.DataFrame:
        """The `code` and `name` of a dataset's own dictionary tables."""


def load_vocabulary(workspace: Workspace, dataset: HasDictionary | None = None) -> "Vocabulary":
    """The added releases, newest first, over the dataset's own names, over the built-in ones."""
    return Vocabulary(workspace.store, added_releases(workspace), dataset)


def added_releases(workspace: Workspace) -> list[Artefact]:
    """Newest first. A release is removed by a revision that has no tables."""
    return [added for added in artefacts.current(workspace, KIND)[::-1] if added.manifest["tables"]]


class Vocabulary:
    """Reads its tables when they are first needed, and pickles without them."""

    def __init__(
        self, store: Store, added: Sequence[Artefact], dataset: HasDictionary | None
    ) -> None:
        self.store, self.added, self.dataset = store, added, dataset

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary, (self.store, self.added, self.dataset)

    @property
    def release(self) -> str:
        """Names the releases in use. It changes whenever their content does."""
        added = [f"{a.name}@{a.revision} ({a.hash[:12]})" for a in reversed(self.added)]
        return " + ".join([icd_release(), *added])

    @cached_property
    def omop(self) -> Omop:
        return Omop(self._added_layers)

    @cached_property
    def complete(self) -> "CompleteCodes":
        """The ICD-9 and ICD-10-CM codes that some release lets stand on their own: no headings."""
        return CompleteCodes(self)

    def lookup(self, codes: Iterable[str]) -> pl.DataFrame:
        """`code`, `name` and `parent`: one row for each code given, in order."""
        wanted = pl.Series("code", list(codes), dtype=pl.String)
        known = one_row_per_code(self._rows(wanted)).drop("status").collect()
        rows = wanted.to_frame().join(known, on="code", how="left", maintain_order="left")
        pairs = rows.select("code", "parent").iter_rows()
        parents = [parent or structural_parent(code) for code, parent in pairs]
        return rows.with_columns(parent=pl.Series(parents, dtype=pl.String))

    def names(self, codes: Iterable[str]) -> dict[str, str]:
        return dict(self.lookup(codes).select("code", "name").drop_nulls().iter_rows())

    def codes(self, systems: Iterable[str] | None = None) -> list[str]:
        """Every named code, sorted. Headings, blocks and chapters are no codes."""
        rows = named_codes(stacked(self._layers, "codes"))
        rows = rows.filter(pl.col("status").ne_missing(HEADING))
        if systems is not None:
            rows = rows.filter(CODE_SYSTEM.is_in(list(systems)))
        return rows.select(pl.col("code").unique().sort()).collect()["code"].to_list()

    def tree(self, systems: Iterable[str]) -> pl.DataFrame:
        """`code`, `name`, `parent` and `status` of the systems' codes, headings and groups."""
        wanted = CODE_SYSTEM.str.strip_suffix(GROUP).is_in(list(systems))
        return one_row_per_code(stacked(self._layers, "codes").filter(wanted)).collect()

    def terms(self, codes: Iterable[str]) -> dict[str, list[str]]:
        """The inclusion terms of those ICD-10-CM codes that have any."""
        return dict(inclusion_terms().filter(pl.col("code").is_in(list(codes))).iter_rows())

    def ancestors(self, codes: Iterable[str]) -> dict[str, list[str]]:
        """Each code's parent, grandparent and so on."""
        lines: dict[str, list[str]] = {code: [] for code in codes}
        parents: dict[str, str | None] = {}
        waiting = set(lines)
        while waiting:
            parents.update(self.lookup(waiting).select("code", "parent").iter_rows())
            waiting = {p for code in waiting if (p := parents[code]) and p not in parents}
        for code, line in lines.items():
            parent = parents[code]
            while parent and parent != code and parent not in line:
                line.append(parent)
                parent = parents[parent]
        return lines

    def descendants(self, codes: Iterable[str]) -> list[str]:
        """All that lies below the codes, groups included."""
        found: set[str] = set()
        level = set(codes)
        # `parent` holds one of a SNOMED concept's parents, and OMOP's hierarchy all of them.
        if self.omop.has_hierarchy:
            below = self.omop.descendants(self.omop.concept_ids(level).values())
            found = set(self.omop.concepts(below)["code"]) - level
            level |= found
        while level := self._below(level) - found:
            found |= level
        return sorted(found)

    def family_name(self, code: str) -> str:
        """A node's name or, for a heading that has none, the phrase that its codes share."""
        if name := self.names([code]).get(code):
            return name
        members = self.names(self.descendants([code])).values()
        return shared_phrase(list(members)) or f"Codes under {code.partition(':')[2]}"

    def search(
        self, text: str, among: Iterable[str] | None = None, limit: int = 20
    ) -> pl.DataFrame:
        return self.searcher(among).search(text, limit)

    def searcher(self, among: Iterable[str] | None = None) -> Searcher:
        """Keep it for the next keystroke. Ties keep the order of `among`."""
        return self._whole_searcher if among is None else Searcher(self.lookup(among))

    def counterparts(self, codes: Iterable[str]) -> dict[str, list[str]]:
        """The codes of the other ICD era that a GEM links to each code, forwards or backwards."""
        wanted = list(codes)
        gems = stacked([*self._added_layers, bundled_gems()], "gems")
        if any("gems" in layer for layer in self._added_layers):
            gems = first_layer_wins(gems, "code")
        gems = gems.select("code", "target")
        both_ways = pl.concat([gems, gems.select(code="target", target="code")])
        return _targets(both_ways.filter(pl.col("code").is_in(wanted)))

    def ingredients(self, codes: Iterable[str]) -> dict[str, list[str]]:
        """What each NDC or RxNorm product rolls up to; its product, if no ingredient is known."""
        return _targets(self.drug_targets(codes).lazy().filter("is_last"))

    def drug_targets(self, codes: Iterable[str]) -> pl.DataFrame:
        """`code, target, is_last`: the products and ingredients of those that a drug map has."""
        wanted, maps = list(codes), drug_map.drug_maps_of(self.added)
        found = drug_map.targets(drug_map.steps_from(self.store, maps, wanted))
        return found.filter(pl.col("code").is_in(wanted))

    def retired(self, codes: Iterable[str]) -> list[str]:
        """The codes that were once valid, and are not in the newest release of their system."""
        layer, status = pl.col("layer"), pl.col("status")
        stated = (
            stacked(self._layers, "codes").drop_nulls("status").with_columns(system=CODE_SYSTEM)
        )
        newest = stated.filter(status == CURRENT).group_by("system").agg(newest=layer.min())
        rows = stated.filter(pl.col("code").is_in(list(codes)), status != HEADING)
        listed = ((layer == pl.col("newest")) & (status == CURRENT)).any()
        withdrawn = (status.sort_by("layer").first() == RETIRED) | ~listed
        verdicts = rows.join(newest, on="system", how="left").group_by("code").agg(gone=withdrawn)
        return verdicts.filter("gone").sort("code").collect()["code"].to_list()

    @cached_property
    def _added_layers(self) -> list[Layer]:
        return [
            {
                table: self.store.scan(f"{added.folders[0]}/{table}.parquet")
                for table in added.manifest["tables"]
            }
            for added in self.added
        ]

    @cached_property
    def _own_layers(self) -> list[Layer]:
        own = [{"codes": conform("codes", d.dictionary().lazy())} for d in [self.dataset] if d]
        return [*self._added_layers, *own]

    @cached_property
    def _layers(self) -> list[Layer]:
        return [*self._own_layers, bundled_layer()]

    @cached_property
    def _whole_searcher(self) -> Searcher:
        rows = named_codes(stacked(self._layers, "codes")).select("code", "name")
        rows = rows.unique("code", keep="first") if len(self._layers) > 1 else rows
        return Searcher(rows.collect(), ranked=False)

    def rows_of_systems(self, systems: Iterable[str]) -> pl.LazyFrame:
        """The layers' codes, less the built-in ones of other systems."""
        built_in = bundled_layer({system.removesuffix(GROUP) for system in systems})
        return stacked([*self._own_layers, built_in], "codes")

    def _rows(self, codes: pl.Series) -> pl.LazyFrame:
        systems = codes.to_frame().select(CODE_SYSTEM.unique().drop_nulls())["system"]
        return self.rows_of_systems(systems).filter(pl.col("code").is_in(codes.implode()))

    def _below(self, parents: set[str]) -> set[str]:
        claimed = stacked(self._layers, "codes").filter(pl.col("parent").is_in(list(parents)))
        # A newer release may have moved a code elsewhere.
        rows = self.lookup(claimed.select("code").collect()["code"])
        return set(rows.filter(pl.col("parent").is_in(list(parents)))["code"])


class CompleteCodes:
    """Reads a system when it is first asked about."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._of_system: dict[str, frozenset[str]] = {}

    def __contains__(self, code: str) -> bool:
        return code in self.of(system_of(code))

    def of(self, system: str) -> frozenset[str]:
        if system not in self._of_system:
            rows = self.vocabulary.rows_of_systems([system]).filter(
                pl.col("status").is_in([CURRENT, RETIRED]),
                pl.col("code").str.contains("^ICD(9|10CM)"),
                system == CODE_SYSTEM,
            )
            self._of_system[system] = frozenset(rows.select("code").collect()["code"].to_list())
        return self._of_system[system]


def _targets(pairs: pl.LazyFrame) -> dict[str, list[str]]:
    grouped = pairs.group_by("code").agg(pl.col("target").unique().sort()).sort("code")
    return dict(grouped.collect().iter_rows())
