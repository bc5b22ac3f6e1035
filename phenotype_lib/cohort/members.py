"""From a cohort's definition and a shard's records to its members and its attrition."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from phenotype_lib.cohort.candidates import Candidates
from phenotype_lib.cohort.eligibility import Step
from phenotype_lib.cohort.external_labels import ExternalLabels
from phenotype_lib.cohort.follow_up import follow_up
from phenotype_lib.cohort.records import ShardRecords
from phenotype_lib.cohort.selection import BEFORE, DURING, Selection
from phenotype_lib.criteria import Exit
from phenotype_lib.engine.episodes import merged, with_exits
from phenotype_lib.engine.index_dates import as_dates
from phenotype_lib.engine.timeline import Flags, Integers, starts_of_runs

_NO_FILES = ExternalLabels()


class Members:
    """The candidates who remain, by patient and index date."""

    def __init__(self, candidates: Candidates) -> None:
        self.candidates, self.spans = candidates, candidates.spans
        self.places: Integers = np.arange(len(self.spans))
        self.exits: Integers | None = None
        """Day numbers, once an exit has been worked out."""
        self.tallies = Counter[str]()
        """The patients and episodes after each step, by its key. Those of shards add up."""

    def table(self) -> pl.DataFrame:
        """The patients' attributes, `index_date`, `age`, `label` and, with an exit, `exit_date`.
        A time to event adds `follow_up_days` and `event`."""
        selection = self.candidates.selection
        table = self.facts(*([DURING] if selection.outcome else []))
        exits = [] if self.exits is None else [as_dates("exit_date", self.exits)]
        table = table.with_columns(selection.age, *exits)
        if (outcome := selection.outcome) and outcome.horizon and not outcome.table:
            table = table.hstack(follow_up(table, self.candidates.records, outcome))
        return table.with_columns(label=selection.label)

    def facts(self, *keys: str) -> pl.DataFrame:
        """Their rows of the candidates' table, and whether some criteria hold."""
        table, asked = self.candidates.table, self.candidates.selection.criteria
        table = table if len(self.places) == table.height else table[self.places]
        if (exit := self.candidates.selection.spec.exit) and exit.within:
            table = table.with_columns(as_dates("index_date", self.spans.start))
        return table.with_columns(pl.Series(k, self.holds(k)) for k in keys if k in asked)

    def holds(self, key: str) -> Flags:
        return self.candidates.holds(key, self.places, self.spans)

    def keep(self, key: str, chosen: Flags | Integers | None = None) -> None:
        """One step of the attrition."""
        if chosen is not None:
            kept = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen
            if len(kept) < len(self.places):
                self.places, self.spans = self.places.take(kept), self.spans[kept]
                self.exits = None if self.exits is None else self.exits.take(kept)
        patient = self.spans.patient
        others = int(np.count_nonzero(patient[1:] != patient[:-1]))
        self.tallies[f"patients {key}"] = others + bool(len(patient))
        self.tallies[f"episodes {key}"] = len(patient)

    def take_steps(self, steps: list[Step], *facts: str) -> None:
        if steps:
            flags = self.facts(*facts).with_columns(**{step.text: step.keeps for step in steps})
            before = np.arange(flags.height)
            for step in steps:
                passed = flags[step.text].fill_null(True).to_numpy().take(before)
                self.keep(step.text, passed)
                before = before[passed]


def find_members(
    selection: Selection, records: ShardRecords, listed: ExternalLabels = _NO_FILES
) -> Members:
    """Episodes are settled before the steps that depend on follow-up or on the as-of day, so
    that a patient has the same ones when a model is fitted and when it is applied."""
    spec, members = selection.spec, Members(Candidates(selection, records, listed))
    ids = members.candidates.people["patient_id"]
    members.tallies["people"] = len(ids) if listed.people is None else ids.n_unique()
    members.keep("index")
    members.take_steps(selection.at_entry)
    for key, _, excludes in spec.inclusions:
        members.keep(key, members.holds(key) != excludes)
    if spec.index and spec.index.keep != "all":
        members.keep("keep", records.matcher.pick(members.spans, spec.index.keep))
    if spec.exit:
        _leave(members, records, spec.exit)
    if selection.repeats and not (spec.exit and spec.exit.merge_gap is not None):
        members.keep("same day", starts_of_runs(members.spans.keys))
    members.take_steps(selection.at_follow_up, BEFORE)
    return members


def _leave(members: Members, records: ShardRecords, exit: Exit) -> None:
    numbered = replace(members.spans, row=np.arange(len(members.spans)))
    spans = with_exits(records.matcher, numbered, exit)
    members.keep("exit", spans.row)
    members.exits = spans.end
    if exit.merge_gap is not None:
        firsts, ends = merged(spans, exit.merge_gap)
        members.keep("merge", firsts)
        members.exits = ends
    if exit.within:
        spans = replace(members.spans, end=members.exits).cut(exit.within.first, exit.within.last)
        members.spans, members.exits = replace(members.spans, start=spans.start), spans.end
        members.keep("within", spans.start <= spans.end)
