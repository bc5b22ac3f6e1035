"""A chart review that is kept in the workspace, and judged one chart at a time.

No result is given while it is open: one that moved with a verdict would tell the chart's stratum.
"""

import contextlib
import math
from typing import Any, Literal

import polars as pl
from sqlalchemy import Connection, Row, Update, select
from sqlalchemy.exc import IntegrityError
from typing_extensions import TypedDict

from phenotype_lib import library
from phenotype_lib.cohort import Cohort
from phenotype_lib.core.errors import ConflictError, NotFoundError, PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.core.records import Counted, Number
from phenotype_lib.core.small_cells import EXACT
from phenotype_lib.dataset import open_dataset, stable_hash
from phenotype_lib.dataset.reviewed import drop_edited_charts
from phenotype_lib.diagnostics.chart_results import REVIEW, ChartReview, shown, tally
from phenotype_lib.diagnostics.chart_sampling import SampleDesign, Sampler
from phenotype_lib.diagnostics.chart_timeline import ChartView, PatientTimeline, timeline
from phenotype_lib.diagnostics.population import window
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace, audit, locks
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.schema.charts import charts, reviews, verdicts
from phenotype_lib.workspace.schema.library import attachments

REPEAT = 0.2
Verdict = Literal["yes", "no", "unsure"]
Readings = dict[int, dict[str, str]]
"""Each chart's reviewers with their verdicts, the earliest first."""


class Progress(TypedDict):
    review: str
    name: str
    dataset: str
    cohort: str | None
    user: str
    started_at: str
    finished_at: str | None
    charts: Counted
    judged_charts: Counted
    charts_to_repeat: Counted
    repeated_charts: Counted


class Chart(PatientTimeline):
    chart: Number


class ReviewerView(Progress):
    chart: Chart | None
    """None where nothing is left for this reviewer."""
    last_chart: Number | None
    """That of this reviewer's last verdict."""
    result: ChartReview | None


def start(
    workspace: Workspace,
    ref: str,
    *,
    user: str,
    repeat: float = REPEAT,
    executor: Executor = SERIAL,
    **design: Any,
) -> Progress:
    """Draw a stratified sample. `repeat` is the share that goes to a second reviewer, and `design`
    is a `SampleDesign`'s. To ask for the same sample again gives the review that has it."""
    if not 0 <= repeat <= 1:
        raise PhenoloopError("The share to repeat lies between 0 and 1. For 20%, write 0.2.")
    design["sensitivity"] = True
    sampler = Sampler(workspace, ref, SampleDesign(**design), executor)
    entry, population, (sample, drawn) = sampler.entry, sampler.population, sampler.draw()
    dataset = population.dataset
    as_of = population.as_of if isinstance(population, Cohort) else None
    until = (as_of or dataset.last_event) if dataset.dated else None
    view = ChartView(
        codes=list(sampler.chances),
        until=str(until) if until else None,
        days=list(window(population)) if sampler.has_index else None,
    )
    review = sample["sample"] = f"R{content_hash([entry.name, sample, repeat])[:8].upper()}"
    row = {"id": review, "name": entry.name, "hash": entry.hash, "dataset": dataset.name}
    row |= {"user": user, "started_at": now()}
    rows = drawn.drop([] if sampler.has_index else "index_date").with_row_index("number", 1)
    with contextlib.suppress(IntegrityError), workspace.db.begin() as db:
        db.execute(reviews.insert().values(**row, sample=sample, view=view, repeat=repeat))
        db.execute(charts.insert().values(review=review), rows.to_dicts())
        audit.record(db, user, "draw charts", entry.ref, sample=review, out="browser")
    return _progress(*_state(workspace, review))


def of_entry(workspace: Workspace, ref: str) -> list[Progress]:
    """The newest first. Those of an edited draft are left behind, as all evidence is."""
    entry = library.get(workspace, ref, or_draft=True)
    query = select(reviews).filter_by(name=entry.name, hash=entry.hash)
    with workspace.db.connect() as db:
        rows = db.execute(query.order_by(reviews.c.started_at.desc())).all()
        return [_progress(row, _readings(db, row.id)) for row in rows]


def read(workspace: Workspace, review: str, *, user: str) -> ReviewerView:
    """The reviewer's next chart, or a finished review's result. A chart's showing is audited."""
    row, readings = _state(workspace, review)
    number = None if row.finished_at else _next(row, readings, user)
    return _reading(workspace, row, readings, number, user)


def judge(
    workspace: Workspace, review: str, chart: int, verdict: Verdict, *, user: str
) -> ReviewerView:
    """Save a verdict, and give the next chart. To send the same one again changes nothing."""
    with workspace.db.begin() as db:
        row, key = _open_chart(db, review, chart)
        earlier = db.scalar(select(verdicts.c.verdict).filter_by(chart=key, user=user))
        if earlier is None:
            db.execute(verdicts.insert().values(chart=key, user=user, verdict=verdict, at=now()))
            audit.record(db, user, "judge chart", row.name, chart=f"{review}-{chart}")
        elif earlier != verdict:
            raise ConflictError("You have judged this chart already. Take that verdict back first.")
    return read(workspace, review, user=user)


def take_back(workspace: Workspace, review: str, chart: int, *, user: str) -> ReviewerView:
    """Remove the reviewer's own verdict, and give that chart again."""
    with workspace.db.begin() as db:
        row, key = _open_chart(db, review, chart)
        if not db.execute(verdicts.delete().filter_by(chart=key, user=user)).rowcount:
            raise ConflictError("You have no verdict on this chart to take back.")
        audit.record(db, user, "take verdict back", row.name, chart=f"{review}-{chart}")
    return _reading(workspace, *_state(workspace, review), chart, user)


def finish(workspace: Workspace, review: str, *, user: str) -> ReviewerView:
    """Close it, and attach its result to the hash that it was drawn for. A chart's first verdict
    counts, and its second gives kappa."""
    row, _ = _state(workspace, review)
    with workspace.db.begin() as db:
        if db.execute(_while_open(review).values(finished_at=now())).rowcount:
            said = {n: list(each.values()) for n, each in _readings(db, review).items() if each}
            if not {"yes", "no"} & {each[0] for each in said.values()}:
                raise PhenoloopError("This review has no yes or no yet, so it has no result.")
            query = select(charts.c.number, charts.c.stratum).filter_by(review=review)
            strata = {each.number: each.stratum for each in db.execute(query)}
            content = tally(
                row.sample | {"drawn_patients": len(strata)},
                [(strata[number], each[0]) for number, each in said.items()],
                [(each[0], each[1]) for each in said.values() if len(each) > 1],
            )
            evidence = vars(library.Attachment(REVIEW, dict(content), user, now()))
            db.execute(attachments.insert().values(name=row.name, hash=row.hash, **evidence))
            audit.record(db, user, "finish chart review", row.name, sample=review)
    return read(workspace, review, user=user)


def _state(workspace: Workspace, review: str) -> tuple[Row[Any], Readings]:
    with workspace.db.connect() as db:
        row = _review(db, review)
    # A load does this too, but it may have been cut short, or have run while the charts were drawn.
    drop_edited_charts(workspace, open_dataset(workspace, row.dataset))
    with workspace.db.connect() as db:
        return row, _readings(db, review)


def _review(db: Connection, review: str) -> Row[Any]:
    if row := db.execute(select(reviews).filter_by(id=review)).first():
        return row
    raise NotFoundError("There is no such chart review.")


def _while_open(review: str) -> Update:
    return reviews.update().filter_by(id=review, finished_at=None)


def _open_chart(db: Connection, review: str, number: int) -> tuple[Row[Any], int]:
    """The review, locked so that it is not finished meanwhile, and the chart's key."""
    is_open = db.execute(_while_open(review).values(finished_at=None)).rowcount
    row = _review(db, review)
    if not is_open:
        raise ConflictError("This review is finished, and its verdicts stand.")
    key = db.scalar(select(charts.c.id).filter_by(review=review, number=number))
    if key is None:
        raise NotFoundError("That chart is not in this review. Its patient may have been deleted.")
    return row, key


def _readings(db: Connection, review: str) -> Readings:
    query = select(charts.c.number, verdicts.c.user, verdicts.c.verdict).outerjoin(verdicts)
    readings: Readings = {}
    for number, user, verdict in db.execute(
        query.where(charts.c.review == review).order_by(verdicts.c.id)
    ):
        readings.setdefault(number, {}).update({user: verdict} if verdict else {})
    return readings


def _progress(row: Row[Any], readings: Readings) -> Progress:
    return {
        "review": row.id,
        "name": row.name,
        "dataset": row.dataset,
        "cohort": row.sample["cohort"],
        "user": row.user,
        "started_at": row.started_at,
        "finished_at": row.finished_at,
        "charts": len(readings),
        "judged_charts": _with_verdicts(readings, 1),
        "charts_to_repeat": _share(row.repeat, len(readings)),
        "repeated_charts": _with_verdicts(readings, 2),
    }


def _with_verdicts(readings: Readings, least: int) -> int:
    return sum(len(each) >= least for each in readings.values())


def _share(share: float, charts: int) -> int:
    return math.floor(share * charts + 0.5)


def _next(row: Row[Any], readings: Readings, user: str) -> int | None:
    """Another's chart where repeats are behind, else an unread one. Each reviewer has an order of
    their own, so that two at once seldom have the same chart."""
    behind = _with_verdicts(readings, 2) < _share(row.repeat, _with_verdicts(readings, 1))
    unread = [number for number, each in readings.items() if not each]
    others = [n for n, each in readings.items() if behind and len(each) == 1 and user not in each]
    if not (numbers := others or unread):
        return None
    return numbers[stable_hash(pl.Series(numbers), f"{row.id} {user}").argmin()]


def _reading(
    workspace: Workspace, row: Row[Any], readings: Readings, number: int | None, user: str
) -> ReviewerView:
    own = select(charts.c.number).join(verdicts).where(verdicts.c.user == user)
    own = own.where(charts.c.review == row.id).order_by(verdicts.c.id.desc()).limit(1)
    with workspace.db.connect() as db:
        last = db.scalar(own)
    return {
        **_progress(row, readings),
        "chart": _chart(workspace, row, number, user) if number else None,
        "last_chart": last,
        "result": _result(workspace, row) if row.finished_at else None,
    }


def _chart(workspace: Workspace, row: Row[Any], number: int, user: str) -> Chart:
    query = select(charts.c.patient_id, charts.c.index_date).filter_by(review=row.id, number=number)
    with workspace.db.begin() as db:
        if not (patient := db.execute(query).first()):
            raise ConflictError("The review has just changed. Ask for the next chart again.")
        audit.record(db, user, "read chart", row.name, chart=f"{row.id}-{number}")
    with locks.using_store(workspace):
        dataset = open_dataset(workspace, row.dataset)
        vocabulary = load_vocabulary(workspace, dataset)
        return {"chart": number, **timeline(dataset, vocabulary, row.view, *patient)}


def _result(workspace: Workspace, row: Row[Any]) -> ChartReview:
    query = select(*attachments.c["kind", "content", "user", "at"])
    with workspace.db.connect() as db:
        rows = db.execute(query.filter_by(name=row.name, hash=row.hash, kind=REVIEW))
        own = next(each for each in rows if each.content["sample"] == row.id)
    return shown(library.Attachment(*own), EXACT)
