"""Table 1: a cohort at its index, by outcome or against a second cohort."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.cohort import Cohort, open_cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.records import Counted
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.criteria.cohorts import TIME_TO_EVENT
from phenotype_lib.criteria.wording import days_text
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.engine.timeline import Flags
from phenotype_lib.models.feature_extraction import read_cohort
from phenotype_lib.models.groups import AGE_BANDS, BANDS, SEXES, UNKNOWN
from phenotype_lib.models.model import BINARY, Input
from phenotype_lib.study_tables import printing
from phenotype_lib.study_tables.concepts import concepts_for
from phenotype_lib.study_tables.printing import (
    DASH,
    StudyTable,
    TextTable,
    count_text,
    decimal_text,
)
from phenotype_lib.workspace import Workspace

MEAN = "mean (SD)"
_FINER_FROM = 1000
"""With fewer patients, the decimals of the groups' mean ages could refine their rounded sizes."""


class TableOneCell(TypedDict):
    """A figure that is hidden or does not apply is None."""

    count: Counted | None
    """Of members. In the row of a mean, those whose value is known."""
    share: float | None
    mean: float | None
    sd: float | None


class Column(TypedDict):
    name: str
    patients: Counted | None
    members: Counted | None


class Row(TypedDict):
    characteristic: str
    level: str
    cells: list[TableOneCell]
    standardised_difference: float | None


class TableOne(TypedDict):
    cohort: str
    repeats: bool
    """Whether members are episodes, of which a patient can have several."""
    columns: list[Column]
    compared: list[str]
    """The two columns of the differences: the first less the second."""
    rows: list[Row]
    notes: list[str]


@dataclass(frozen=True)
class _Group:
    name: str
    members: pl.DataFrame
    concepts: Flags
    owners: RowOwners

    def where(self, name: str, condition: pl.Expr) -> "_Group":
        rows = self.holds(condition)
        return _Group(name, self.members.filter(rows), self.concepts[rows], self.owners.take(rows))

    def holds(self, condition: pl.Expr) -> Flags:
        return self.members.select(condition.fill_null(False)).to_series().to_numpy()

    def count(self, having: Flags, gate: Gate) -> int | None:
        return None if gate.hides(self.owners.count(having)) else gate.count(int(having.sum()))

    def column(self, gate: Gate) -> Column:
        size = self.members.height
        patients = gate.count(self.owners.total(size))
        return Column(
            name=self.name, patients=patients, members=self.count(np.ones(size, bool), gate)
        )

    def gives_away(self, gate: Gate) -> bool:
        sizes = (self.members.group_by(f"{by} band").len()["len"].to_list() for by in BANDS)
        return gate.gives_away(*sizes)

    def share(self, having: Flags, gate: Gate) -> TableOneCell:
        gate = gate.within(self.owners.total(len(having)))
        count = self.count(having, gate)
        is_hidden = None in (count, self.count(~having, gate))
        share = None if is_hidden else gate.share(int(having.sum()), len(having))
        return TableOneCell(count=count, share=share, mean=None, sd=None)

    def age(self, gate: Gate) -> TableOneCell:
        known, ages = self.holds(pl.col("age").is_not_null()), self.members["age"].drop_nulls()
        cell = self.share(known, gate)
        cell["share"] = None
        # Where nearly all have one age, the mean would count the others.
        unusual = self.holds(pl.col("age") != pl.col("age").drop_nulls().mode().min())
        if not cell["count"] or self.count(unusual, gate) is None:
            return cell
        values = ages.to_numpy().astype(float)
        mean, sd = float(values.mean()), float(values.std(ddof=1)) if len(values) > 1 else None
        if not gate.is_exact and sd is not None:
            digits = int(self.owners.count(known) >= _FINER_FROM)
            mean, sd = round(mean, digits), round(sd, digits)
        return cell | {"mean": mean, "sd": sd}


def table_one(
    workspace: Workspace,
    cohort: str,
    *,
    gate: Gate,
    against: str | None = None,
    concepts: Sequence[str] | None = None,
    executor: Executor = SERIAL,
) -> TableOne:
    """Already gated. Without `against`, a cohort is split by its outcome, if that has classes."""
    cohorts = [open_cohort(workspace, name) for name in (cohort, against) if name is not None]
    if against is not None and cohorts[0].name == cohorts[1].name:
        raise PhenoloopError("A cohort cannot be compared with itself. Name another.")
    inputs, warnings = concepts_for(workspace, cohorts, concepts)
    groups = [_everyone(each, inputs, executor) for each in cohorts]
    if against is None:
        groups = list(_by_outcome(groups[0], cohorts[0].outcome_kind))
    pair = slice(0, 2) if against else slice(1, 3)
    compared = [group.name for group in groups[pair]]
    rows = [
        Row(
            characteristic=characteristic,
            level=level,
            cells=cells,
            standardised_difference=standardised_difference(*cells[pair]) if compared else None,
        )
        for characteristic, level, cells in _rows(groups, inputs, gate)
    ]
    return TableOne(
        cohort=cohorts[0].name,
        repeats=any(each.repeats for each in cohorts),
        columns=[group.column(gate) for group in groups],
        compared=compared,
        rows=rows,
        notes=[*_notes(cohorts, groups, compared, gate), *warnings, *printing.gate_notes(gate)],
    )


def _everyone(cohort: Cohort, inputs: Sequence[Input], executor: Executor) -> _Group:
    features = read_cohort(cohort, inputs, executor)
    members = features.members.with_columns(**{f"{by} band": band for by, band in BANDS.items()})
    return _Group(cohort.name, members, features.concepts, RowOwners.of(members))


def _by_outcome(everyone: _Group, kind: str | None) -> Iterator[_Group]:
    yield everyone.where("All", pl.col("patient_id").is_not_null())
    if kind in (BINARY, TIME_TO_EVENT):
        label = pl.col("label")
        yield everyone.where("With outcome", label == 1)
        yield everyone.where("Without outcome" if kind == BINARY else "No outcome seen", label == 0)
        if everyone.members["label"].has_nulls():
            yield everyone.where("Unlabelled", label.is_null())


def _rows(
    groups: Sequence[_Group], inputs: Sequence[Input], gate: Gate
) -> Iterator[tuple[str, str, list[TableOneCell]]]:
    # The levels that a few patients have would describe them.
    large = [group for group in groups if group.column(gate)["patients"]]
    has_levels = not any(group.gives_away(gate) for group in large)
    for by, levels in (("age", AGE_BANDS), ("sex", SEXES)):
        found = {level for group in large for level in group.members[f"{by} band"].unique()}
        if found <= {UNKNOWN}:
            continue
        if by == "age":
            yield "Age", MEAN, [group.age(gate) for group in groups]
        for level in filter(found.__contains__, levels) if has_levels else ():
            is_level = pl.col(f"{by} band") == level
            yield by.title(), level, [each.share(each.holds(is_level), gate) for each in groups]
    for place, each in enumerate(inputs):
        yield "Concept", each.ref, [group.share(group.concepts[:, place], gate) for group in groups]


def standardised_difference(first: TableOneCell, second: TableOneCell) -> float | None:
    """The difference over the root of the mean of the two variances. It takes only shown figures.

    >>> round(standardised_difference(*({"share": p} for p in (0.5, 0.2))), 4)
    0.6626
    """
    one, other = _moments(first), _moments(second)
    if one is None or other is None:
        return None
    difference, spread = one[0] - other[0], math.sqrt((one[1] + other[1]) / 2)
    return difference / spread if spread else None if difference else 0.0


def _moments(cell: TableOneCell) -> tuple[float, float] | None:
    if (share := cell["share"]) is not None:
        return share, share * (1 - share)
    return None if cell["mean"] is None or cell["sd"] is None else (cell["mean"], cell["sd"] ** 2)


def _notes(
    cohorts: Sequence[Cohort], groups: Sequence[_Group], compared: Sequence[str], gate: Gate
) -> Iterator[str]:
    for each in cohorts:
        when = "the index" if each.spec.index else "the end of the data"
        yield f"{each.name}: age at {when}; concepts from events {days_text(each.spec.days)}."
    if any(each.repeats for each in cohorts):
        yield "A patient can have several episodes, and each of them counts."
    if compared:
        yield "Standardised differences are of {} less {}.".format(*compared)
    if len(cohorts) > 1 and cohorts[0].dataset.name == cohorts[1].dataset.name:
        first, second = (group.members["patient_id"].unique() for group in groups)
        if shared := int(first.is_in(second.implode()).sum()):
            yield f"Patients in both cohorts: {gate.text(shared)}."


def print_table_one(table: TableOne, gate: Gate) -> StudyTable:
    columns, repeats = table["columns"], table["repeats"]

    def text(cell: TableOneCell, level: str) -> str:
        if level == MEAN:
            whole = not gate.is_exact and all(
                v is None or v == int(v) for v in (cell["mean"], cell["sd"])
            )
            mean, sd = (decimal_text(v, 0 if whole else 1) for v in (cell["mean"], cell["sd"]))
            return DASH if cell["mean"] is None else f"{mean} ({sd})"
        share = "" if cell["share"] is None else f" ({cell['share']:.1%})"
        return count_text(cell["count"], gate, repeats=repeats) + share

    rows = [["Patients", "", *(count_text(each["patients"], gate) for each in columns), ""]]
    if repeats:
        rows += [
            ["Episodes", "", *(count_text(c["members"], gate, repeats=True) for c in columns), ""]
        ]
    rows += [
        [
            row["characteristic"],
            row["level"],
            *(text(cell, row["level"]) for cell in row["cells"]),
            decimal_text(row["standardised_difference"], 2),
        ]
        for row in table["rows"]
    ]
    header = ["Characteristic", "Level", *(each["name"] for each in columns)]
    header += ["Std. difference"] * bool(table["compared"])
    rows = [row[: len(header)] for row in rows]
    sheet = TextTable(
        title=f"Table 1: {table['cohort']}", header=header, rows=rows, notes=table["notes"]
    )
    return StudyTable(sheet, _figures(table))


def _figures(table: TableOne) -> pl.DataFrame:
    """A row for each cell."""
    sizes = [
        {"characteristic": name, "group": each["name"], "count": count}
        for each in table["columns"]
        for name, count in [("Patients", each["patients"]), ("Episodes", each["members"])][
            : 1 + table["repeats"]
        ]
    ]
    cells = [
        {**row, **cell, "group": column["name"]}
        for row in table["rows"]
        for cell, column in zip(row["cells"], table["columns"], strict=True)
    ]
    texts = dict.fromkeys(("characteristic", "level", "group"), pl.String())
    figures = dict.fromkeys(("share", "mean", "sd", "standardised_difference"), pl.Float64())
    return pl.DataFrame([*sizes, *cells], pl.Schema({**texts, "count": pl.Int64(), **figures}))
