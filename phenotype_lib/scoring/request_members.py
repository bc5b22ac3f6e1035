"""The episodes of a request's patients, and what the engine may read of them."""

import datetime
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import ALWAYS, Count, Criterion, Index, Window
from phenotype_lib.criteria.events import DOMAINS
from phenotype_lib.criteria.trees import asked_for, counts_in, is_plain
from phenotype_lib.engine import age_at
from phenotype_lib.engine.code_ids import CodeIds
from phenotype_lib.engine.day_keys import FAR
from phenotype_lib.engine.episodes import entries
from phenotype_lib.engine.fields import require_fields
from phenotype_lib.engine.index_dates import INDEX_EVENT, index_columns
from phenotype_lib.engine.matching import Matcher
from phenotype_lib.engine.needs import Needs
from phenotype_lib.engine.records import Spans
from phenotype_lib.models.prediction_task import PredictionTask
from phenotype_lib.scoring.request_events import RequestEvents

_EPISODE = ["patient", "index_date"]


def members_of(
    request: RequestEvents, task: PredictionTask, today: datetime.date | None
) -> pl.DataFrame:
    """A row for each index date that was given or, for a patient without one, that the model's
    rule finds. It is null where the rule finds none. Without an index, ages are taken `today`."""
    index, people = task.index, request.people.rename({"listed_date": "index_date"})
    undated = people["index_date"].has_nulls()
    if index and index.rolling and today is None and undated:
        raise PhenoloopError(
            "This model's index is the day of scoring. Give that day as `as_of`, or give "
            "each patient an `index_date`."
        )
    if index is None:
        people = people.with_columns(index_date=pl.lit(None, pl.Date))
        people = people.unique("patient", maintain_order=True)
    elif index.match:
        people = _with_entries(request, people, index, allow_future=task.allow_future)
    else:
        people = people.with_columns(
            pl.col("index_date").fill_null(pl.lit(index.fixed_day(today), pl.Date))
        )
    return people.with_columns(age_at(today))


def require_readable(request: RequestEvents, criteria: Iterable[tuple[str, Criterion]]) -> None:
    """A few patients may have none of a rule's events, and then need none of its fields."""
    if not (rules := [(name, each) for name, each in criteria if _reads_more_than_codes(each)]):
        return
    names = request.codings.names
    known, domains = CodeIds(names), set(names["domain"])
    if "domain" in request.columns or None not in domains:
        domains = set(DOMAINS)
    for name, criterion in rules:
        if Needs.of([criterion], known).periods:
            raise PhenoloopError(
                f"{name} needs observation periods, which a request cannot state. Ingest the "
                "patients and use `apply` or, for an index, give each patient's `index_date`."
            )
        for count in counts_in(criterion):
            untold = count.events.domain not in domains
            if known.of(replace(count.events, domain=None) if untold else count.events):
                own = replace(count, events=replace(count.events, having=()))
                require_fields([(name, own)], request.columns, {*domains, "death"}, "this request")


def _reads_more_than_codes(criterion: Criterion) -> bool:
    return not is_plain(criterion) or any(count.events.domain for count in counts_in(criterion))


def _with_entries(
    request: RequestEvents, people: pl.DataFrame, index: Index, *, allow_future: bool
) -> pl.DataFrame:
    assert index.match
    matcher = Matcher(request.records, CodeIds(request.codings.names))
    unlisted = people.filter(pl.col("index_date").is_null()).drop("index_date")
    if unlisted.height:
        _require_findable(request, index)
    picked = _table(entries(matcher, index, allow_future=allow_future), matcher)
    found = unlisted.join(picked, on="patient", how="left")
    # A given date takes the end and the visit of the day's entry, or else of an event like one.
    alike = Spans.joined([matcher.candidates(events) for events in asked_for(index.match)])
    alike = alike[alike.end < FAR].at_end() if index.on == "end" else alike
    days = pl.concat([picked, _table(alike, matcher)]).unique(_EPISODE, keep="first")
    given = people.drop_nulls("index_date").join(days, on=_EPISODE, how="left")
    members = pl.concat([given, found], how="diagonal").sort(_EPISODE)
    return members.with_columns(pl.col(INDEX_EVENT[0]).fill_null(pl.col("index_date")))


def _require_findable(request: RequestEvents, index: Index) -> None:
    assert index.match
    if index.keep != "all":
        raise PhenoloopError(
            f"This model's index is each patient's {index.keep} entry that meets its cohort's "
            "rules, which a model does not hold. Give each patient an `index_date`."
        )
    ends = [Count(each, windows=(Window(ALWAYS, on="end"),)) for each in asked_for(index.match)]
    needed = [index.match, *(ends if index.on == "end" else [])]
    require_readable(request, (("The model's index", each) for each in needed))


def _table(spans: Spans, matcher: Matcher) -> pl.DataFrame:
    patient = pl.Series("patient", spans.patient).cast(pl.UInt32)
    table = pl.DataFrame([patient, *index_columns(spans, matcher.records)])
    return table.unique(_EPISODE, keep="first", maintain_order=True)
