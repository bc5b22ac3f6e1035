"""Reading the library: entries, their cards, and how they behave on data."""

from datetime import date
from typing import Annotated, Any, Literal

from fastapi import Query
from typing_extensions import TypedDict

from phenotype_lib import library
from phenotype_lib.accounts.rules import needs_second_person
from phenotype_lib.diagnostics import chart_review, impact
from phenotype_lib.diagnostics.diagnose import DiagnosticsReport, diagnose
from phenotype_lib.diagnostics.drift import Drift, drift
from phenotype_lib.disclosure.disclosure import all_codes
from phenotype_lib.models.card import Card, card_of
from phenotype_lib.models.lookup import find_definitions
from phenotype_lib.review.describe import SharedDescription, describe
from phenotype_lib.review.diff import Diff, diff
from phenotype_lib.review.queue import ReviewTurn, last_turn
from phenotype_services.web.access import Space, Viewer, Workers
from phenotype_services.web.fields import PREFIX, Name, Ref
from phenotype_services.web.small_cell_suppression import callers_gate, callers_reader, gated_router

router = gated_router(f"{PREFIX}/library", "Library")


class EntryList(TypedDict):
    entries: list[library.Summary]


class EntryView(SharedDescription):
    cohort: str | None
    chart_review: chart_review.ChartReviews | None
    needs_second_person: bool
    turn: ReviewTurn | None
    """The last step of a draft's review, if one was asked for."""


@router.get("")
def list_entries(
    workspace: Space,
    _caller: Viewer,
    kind: Literal["concept", "rule", "cohort", "model"] | None = None,
    state: Literal["draft", "in_review", "approved", "deprecated"] | None = None,
) -> EntryList:
    """Each name's version in use, and its draft."""
    entries = library.list_entries(workspace, kind=kind, state=state)
    hidden = callers_reader().hidden_names({entry.name for entry in entries})
    return {"entries": [entry for entry in entries if entry.name not in hidden]}


@router.get("/{ref:name}")
def show_entry(workspace: Space, caller: Viewer, ref: Ref) -> EntryView:
    """A definition with its codes, reasons, versions and history, as `library show` gives it.

    `needs_second_person` says that you wrote it, and so may not approve it.
    """
    shown = describe(workspace, ref, reader=callers_reader())
    entry = library.get(workspace, shown["ref"])
    origin = shown["origin"]
    shared: Any = {key: value for key, value in shown.items() if key not in ("baseline", "origin")}
    return shared | {
        "cohort": origin.get("cohort") or origin.get("curated_on"),
        "chart_review": chart_review.published(workspace, entry, callers_gate()),
        "turn": None if entry.version else last_turn(shown["history"]),
        "needs_second_person": any(
            needs_second_person(workspace, author=author, approver=caller.name)
            for author in entry.authors
        ),
    }


@router.get("/{ref:name}/card")
def show_card(workspace: Space, _caller: Viewer, ref: Ref) -> Card:
    """A model's rules, odds ratios and performance."""
    entry, reader = library.get(workspace, ref, or_draft=True), callers_reader()
    names = reader.names(all_codes(entry), entry)
    return reader.card(entry, card_of(workspace, entry, callers_gate(), names))


@router.get("/{ref:name}/diff")
def show_diff(
    workspace: Space,
    _caller: Viewer,
    ref: Ref,
    since: Annotated[str | None, Query(description="Default: the version before.")] = None,
) -> Diff:
    """The codes added and removed, and what else changed."""
    compared = (since, ref) if since else (ref,)
    return diff(workspace, *compared, reader=callers_reader())


@router.get("/{ref:name}/impact")
def show_impact(
    workspace: Space,
    _caller: Viewer,
    workers: Workers,
    ref: Ref,
    cohort: Name,
    since: Annotated[str | None, Query(description="Default: the version before.")] = None,
) -> impact.Impact:
    """The patients of a cohort whom that change gains and loses, and its effect on models."""
    compared = (since, ref) if since else (ref,)
    found = diff(workspace, *compared, cohort=cohort, executor=workers, reader=callers_reader())
    assert found["impact"] is not None  # a cohort was named
    return impact.gated(found["impact"], callers_gate())


@router.get("/{ref:name}/diagnostics")
def show_diagnostics(
    workspace: Space,
    _caller: Viewer,
    workers: Workers,
    ref: Ref,
    cohort: str | None = None,
    dataset: str | None = None,
) -> DiagnosticsReport:
    """Prevalence by year, age and sex, and each code's contribution, in a cohort or a dataset."""
    report = diagnose(
        workspace, [ref], dataset=dataset, cohort=cohort, gate=callers_gate(), executor=workers
    )
    return callers_reader().covered(report, *find_definitions(workspace, [ref]))


@router.get("/{ref:name}/drift")
def show_drift(
    workspace: Space,
    _caller: Viewer,
    workers: Workers,
    ref: Ref,
    dataset: str | None = None,
    against: Annotated[str | None, Query(description="The older dataset.")] = None,
    since: Annotated[date | None, Query(description="Compare before and after this day.")] = None,
) -> Drift:
    """Codes that died out, new ones that look as if they belong, and how prevalence moved."""
    report = drift(
        workspace,
        [ref],
        dataset=dataset,
        against=against,
        since=since,
        gate=callers_gate(),
        executor=workers,
    )
    return callers_reader().covered(report, *find_definitions(workspace, [ref]))
