"""All that criteria may ask about some patients, as arrays."""

import datetime
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phenotype_lib.engine.day_keys import FAR, keys_of, numbers_in, stable_order
from phenotype_lib.engine.timeline import Integers, PatientRowIndex, day_numbers, starts_of_runs

NO_PERIODS = pl.DataFrame(schema={"patient": pl.UInt32, "start": pl.Date, "end": pl.Date})
_EPOCH = datetime.date(1970, 1, 1)


@dataclass(frozen=True)
class Spans:
    """Events, or members: each has a patient and two day numbers."""

    patient: Integers
    start: Integers
    end: Integers
    row: Integers
    """The event's row in the records, or -1."""

    @classmethod
    def of(cls, patient: pl.Series, start: pl.Series, end: pl.Series) -> "Spans":
        """A null patient has no events."""
        patients = patient.cast(pl.Int64).fill_null(-1).to_numpy()
        return cls(patients, day_numbers(start), day_numbers(end), np.full(len(patient), -1))

    @classmethod
    def joined(cls, parts: list["Spans"]) -> "Spans":
        if len(parts) == 1:
            return parts[0]
        fields = cls.__dataclass_fields__
        return cls(*(np.concatenate([getattr(p, name) for p in parts]) for name in fields)).sorted()

    def __len__(self) -> int:
        return len(self.patient)

    def __getitem__(self, chosen: NDArray[Any]) -> "Spans":
        places = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen
        return Spans(*(getattr(self, name).take(places) for name in self.__dataclass_fields__))

    @cached_property
    def keys(self) -> Integers:
        return keys_of(self.patient, self.start)

    def sorted(self) -> "Spans":
        keys = self.keys
        in_order = (keys[1:] >= keys[:-1]).all()
        return self if in_order else self[stable_order(self.patient, self.start)]

    def cut(self, first: datetime.date | None, last: datetime.date | None) -> "Spans":
        """To these days. One that lies outside them then ends before it starts."""
        start = self.start if first is None else np.maximum(self.start, (first - _EPOCH).days)
        end = self.end if last is None else np.minimum(self.end, (last - _EPOCH).days)
        return replace(self, start=start, end=end)

    def including(self, day: datetime.date | None) -> "Spans":
        if day is None:
            return self
        return self[(self.start <= (day - _EPOCH).days) & ((day - _EPOCH).days <= self.end)]

    def at_end(self) -> "Spans":
        return replace(self, start=self.end).sorted()


class Records:
    """`events` has `patient`, `code_id`, `date` and `count`, and the further columns that the
    criteria read. It is quickest where one code's events lie together. `patients` has `patient`,
    `birth_date`, `sex` and `death_date`. `periods` has `patient`, `start` and `end`, and those of
    one patient do not overlap."""

    def __init__(self, events: pl.DataFrame, patients: pl.DataFrame, periods: pl.DataFrame) -> None:
        self.events, self.patients = events, patients
        self.periods = Spans.of(*periods.select("patient", "start", "end")).sorted()
        self.dated = not events["date"].has_nulls()
        self._arrays: dict[str, NDArray[Any]] = {}

    def numbers(self, column: str, rows: Integers) -> NDArray[Any]:
        """Dates as day numbers. An unknown value is NaN, so a column that has any is of floats."""
        if column not in self.events.columns:
            return np.full(len(rows), np.nan)
        if not self.events.height:
            values: NDArray[Any] = np.zeros(len(rows), np.int32)
        elif (stored := self.events[column]).has_nulls():  # a copy as floats would be large
            values = stored.gather(rows).to_physical().to_numpy()
        else:
            if column not in self._arrays:
                self._arrays[column] = stored.to_physical().to_numpy()
            values = self._arrays[column].take(rows)
        return values if rows.min(initial=0) >= 0 else np.where(rows < 0, np.nan, values)

    def texts(self, column: str, rows: Integers) -> pl.Series:
        if column not in self.events.columns:
            return pl.Series(dtype=pl.String).clear(len(rows))
        places = pl.Series(rows)
        if rows.min(initial=0) < 0:
            places = places.set(places < 0, None)
        return self.events[column].gather(places)

    def rows_of_visits(self, visits: pl.Series) -> Integers:
        """For each, the row of some event with that `visit`, or -1 if none was read."""
        known = self.events.select("visit").with_row_index().drop_nulls().unique("visit")
        rows = visits.replace_strict(known["visit"], known["index"].cast(pl.Int64), default=-1)
        return rows.to_numpy()

    def rows_with(self, code_ids: list[int]) -> Integers:
        codes, edges = self._runs
        ids = np.array(code_ids, codes.dtype)
        runs = numbers_in(np.searchsorted(codes, ids), np.searchsorted(codes, ids, "right"))
        return numbers_in(edges[0].take(runs), edges[1].take(runs))

    def with_codes(self, code_ids: list[int], lasts: int) -> Spans:
        """Not sorted. Without an end date, an event ends with its supply or its day."""
        rows = self.rows_with(code_ids)
        start = self.numbers("date", rows) if self.dated else np.zeros(len(rows), np.int32)
        end = start + lasts
        if "supply" in self.events.columns:
            end += self._filled("supply", 1).take(rows) - 1
        if "end" in self.events.columns:
            given = self._filled("end", -FAR).take(rows)
            end = np.where(given == -FAR, end, given)
        return Spans(self.numbers("patient", rows), start, end, rows)

    def _filled(self, column: str, unknown: int) -> Integers:
        if (key := f"filled {column}") not in self._arrays:
            self._arrays[key] = self.events[column].cast(pl.Int32).fill_null(unknown).to_numpy()
        return self._arrays[key]

    def deaths(self, lasts: int) -> Spans:
        dead = self.patients.drop_nulls("death_date")
        spans = Spans.of(*dead.select("patient", "death_date", end="death_date")).sorted()
        return replace(spans, end=spans.end + lasts)

    def period_of(self, spans: Spans) -> tuple[Integers, Integers]:
        """The ends of the period in which each starts. Outside all, they enclose no day."""
        periods = self.periods
        if not len(periods):
            return np.full(len(spans), FAR), np.full(len(spans), -FAR)
        place = self._sole_period.take(spans.patient, mode="clip")
        if len(several := np.flatnonzero(place < 0)):
            keys = keys_of(spans.patient.take(several), spans.start.take(several))
            place[several] = np.searchsorted(periods.keys, keys, "right") - 1
        start, end = periods.start.take(place), periods.end.take(place)
        same = periods.patient.take(place) == spans.patient
        inside = same & (start <= spans.start) & (spans.start <= end)
        return np.where(inside, start, FAR), np.where(inside, end, -FAR)

    def attribute(self, column: str, spans: Spans) -> pl.Series:
        """Of each one's patient."""
        rows = pl.Series(self._patient_rows.rows(spans.patient))
        return self.patients[column].gather(
            rows.set(pl.Series(spans.patient < 0) | (rows < 0), None)
        )

    @cached_property
    def _sole_period(self) -> Integers:
        """By patient: the place of their period, or -1 if they have several."""
        patient = self.periods.patient
        places = np.zeros(patient[-1] + 1, np.intp)
        places[patient] = np.arange(len(patient))
        places[patient[1:][patient[1:] == patient[:-1]]] = -1
        return places

    @cached_property
    def _patient_rows(self) -> PatientRowIndex:
        return PatientRowIndex(self.patients["patient"])

    @cached_property
    def _runs(self) -> tuple[Integers, Integers]:
        """The code of each run of events, in order, and where the runs start and stop."""
        code = self.events["code_id"].to_numpy()
        starts = starts_of_runs(code)
        order = np.argsort(code.take(starts), kind="stable")
        edges = np.array([starts, np.append(starts[1:], len(code))[: len(starts)]])
        return code.take(starts.take(order)), edges.take(order, axis=1)
