"""Finds one extract that was saved twice in different ways, such as events.csv and events.xlsx."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from phenotype_lib.errors import PhenoloopError
from phenotype_lib.executor import Executor
from phenotype_lib.ingest.coding import Coding
from phenotype_lib.ingest.corrections import EVENT, stored_events
from phenotype_lib.ingest.intake import Intake
from phenotype_lib.ingest.spill import Spill, Workplace, parts_for, read_events
from phenotype_lib.ingest.survey import Read

Events = Callable[[int], pl.DataFrame]


def require_no_twins(
    intake: Intake,
    reads: Sequence[Read],
    replaced: frozenset[int],
    place: Workplace,
    coding: Coding,
    executor: Executor,
) -> None:
    """Only files of the same size and dates as another are compared. `replaced` ones are going."""
    options = intake.options
    if options.key or options.replace_dates or options.changed_files == "add":
        return
    if not intake.source.separate_extracts:
        return
    files: list[tuple[str, tuple[object, ...], Events]] = [
        (
            Path(old.path).name,
            (old.events, *old.span),
            partial(stored_events, intake.base, place.shards, coding.keys, old.id),
        )
        for old in intake.known
        if intake.base and old.id not in replaced
    ]
    stored = len(files)
    for read in reads:
        spills = [survey.events for survey in read.surveys]
        outline = (read.accepted, *read.iso_span)
        files.append((read.input.name, outline, partial(_spilled, place, spills)))
    alike = Counter(outline for _, outline, _ in files)
    suspect = {outline for _, outline, _ in files[stored:] if outline[0] and alike[outline] > 1}
    seen: dict[int, str] = {}
    for number, (name, outline, events) in enumerate(files):
        if outline in suspect:
            total = sum(executor.map(partial(_checksum, events), range(place.shards), "Comparing"))
            if total in seen and number >= stored:
                raise PhenoloopError(
                    f"{name} holds the same events as {seen[total]}, which would count twice. "
                    "Leave it out or, if they did happen twice, load it with --append "
                    "--changed-files add."
                )
            seen[total] = name


def _spilled(place: Workplace, spills: list[Spill], shard: int) -> pl.DataFrame:
    return read_events(place.store, parts_for(spills, shard)).frame()


def _checksum(events: Events, shard: int) -> int:
    """The same in any order of rows. It is never stored, since Polars' hashes may change."""
    return int(events(shard).select(EVENT).hash_rows().cast(pl.Int128).sum())
