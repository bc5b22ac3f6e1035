"""Finds the stored codes that a list means."""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phenotype_lib.core.codes import expand, is_pattern, respelled
from phenotype_lib.core.codes.roles import NO_CODE, REPEATING_DOMAINS, SOURCE, STANDARD
from phenotype_lib.criteria import Events


class CodeIds:
    """`codes` has a row for each `code` that a `code_id` goes by, and may say in what `role` and
    `domain`. An id with no standard code goes by its source's as that too."""

    def __init__(self, codes: pl.DataFrame) -> None:
        absent = {"role": pl.lit(SOURCE), "domain": pl.lit(None, pl.String)}
        codes = codes.with_columns(**{k: v for k, v in absent.items() if k not in codes.columns})
        self._ids: dict[str, dict[str, list[int]]] = defaultdict(dict)
        self._domain: dict[int, str | None] = {}
        for code_id, code, role, domain in codes.select("code_id", "code", *absent).iter_rows():
            self._ids[role].setdefault(respelled(code), []).append(code_id)
            self._domain[code_id] = domain
        self._standard = codes.filter(role=STANDARD).select("code_id", pl.col("code").rank("dense"))
        self._mapped = set(self._standard["code_id"])
        self._known: dict[tuple[object, ...], list[int]] = {}

    def for_other_lists(self) -> "CodeIds":
        """It shares the codes and remembers its own lists, so that this one does not grow."""
        other = copy(self)
        other._known = {}
        return other

    def of(self, events: Events) -> list[int]:
        lists = events.codes, events.without, events.source
        key = (*lists, events.any_code, events.standard_only, events.domain)
        if key not in self._known:
            self._known[key] = sorted(self._find(events))
        return self._known[key]

    def doubled(self, events: Events) -> dict[int, int]:
        """The ids that may hold one source record several times, each with a number that is equal
        where the source code is. OHDSI's criteria count every row."""
        if events.standard_only or events.any_code or not self._mapped:
            return {}
        found = self._mapped.intersection(self.of(events))
        twins = map(found.intersection, self._shared)
        return {each: min(ids) for ids in twins if len(ids) > 1 for each in ids}

    @cached_property
    def _shared(self) -> list[list[int]]:
        return [ids for code, ids in self._ids[SOURCE].items() if len(ids) > 1 and code != NO_CODE]

    def standard(self, code_ids: NDArray[np.integer]) -> pl.Series:
        """Numbers that are equal where the standard codes are."""
        ids, known = (
            pl.Series(code_ids).cast(pl.Int64, strict=False),
            self._standard.unique("code_id"),
        )
        return ids.replace(known["code_id"], -known["code"].cast(pl.Int64))

    def _find(self, events: Events) -> Iterable[int]:
        if events.any_code:
            ids = set(self._domain)
        elif events.standard_only:
            unmapped = self._named(events.codes, [SOURCE]) - self._mapped
            ids = self._named(events.codes, [STANDARD]) | unmapped
        else:
            ids = self._named(events.codes, list(self._ids))
        if events.source is not None:
            ids &= self._named(events.source, [SOURCE])
        ids -= self._named(events.without, list(self._ids))
        if events.domain:
            return (each for each in ids if self._domain[each] == events.domain)
        return (each for each in ids if self._domain[each] not in REPEATING_DOMAINS)

    def _named(self, entries: tuple[str, ...], roles: list[str]) -> set[int]:
        entries = tuple(map(respelled, entries))
        patterns, found = list(filter(is_pattern, entries)), set[int]()
        for ids in (self._ids[role] for role in roles):
            matched = expand(patterns, ids).codes if patterns else ()
            found.update(each for code in (*entries, *matched) for each in ids.get(code, ()))
        return found
