"""Curation and elicitation sessions. Each is its owner's alone, so that a draft's author is
the one who decided."""

from typing import Annotated, Literal, cast

from fastapi import Query
from pydantic import Field
from typing_extensions import TypedDict

from phenotype_lib.accounts import ForbiddenError
from phenotype_lib.accounts.users import Account
from phenotype_lib.core.records import Number
from phenotype_lib.curation import decisions as curation
from phenotype_lib.curation import view as curation_view
from phenotype_lib.elicitation import decisions as elicitation
from phenotype_lib.elicitation import view_records
from phenotype_lib.session import log
from phenotype_lib.session.engine import Decision, Options, Position
from phenotype_lib.vocabulary.search import MAX_QUERY
from phenotype_lib.workspace import Workspace
from phenotype_services.sessions.host import HostedSession
from phenotype_services.web.access import Curator, Sessions, Space
from phenotype_services.web.api.session_gate import (
    coarsened,
    listed_branches,
    with_outcome_covered,
    withhold_reasons_and_effect,
)
from phenotype_services.web.fields import PREFIX, Body, Name, Overwriting, Text
from phenotype_services.web.small_cell_suppression import gated_router

router = gated_router(f"{PREFIX}/sessions", "Sessions")


class NewSession(Body):
    cohort: Name
    kind: Literal["curation", "elicitation"] = "curation"
    settings: Options = Field(default_factory=dict)
    """Curation: `strategy`, `unit`, `versions` (library entries to start from) and `seed`.
    Elicitation: `method`, `features`, `concepts` and `seed`."""


class Undo(Body):
    action: Literal["undo"]


class Deciding(Body):
    decision: Annotated[
        curation.Decision | elicitation.Decision | Undo, Field(discriminator="action")
    ]
    step: Annotated[int, Field(ge=0)]
    """The `step` of the view that you answer. If the session has moved on, the answer is 409."""
    request_id: Name
    """Of your choosing, such as a UUID. Sent again, it counts once."""


class Saving(Overwriting):
    step: Annotated[int, Field(ge=0)] | None = None
    """The `step` of the view that you saw. If the session has moved on, the answer is 409."""
    concepts: Annotated[list[Name], Field(max_length=1000)] | None = None
    """Curation: which concepts to save. Default: all."""
    name: Name | None = None
    """Elicitation: the model's name. Default: the cohort's."""
    notes: Text | None = None


class ElicitationView(Position, view_records.View):
    """An elicitation's state, and its round of `questions`."""


class SessionSummary(TypedDict):
    id: str
    kind: str
    cohort: str
    step: Number
    decisions: Number
    """Those that stand, without turns from one concept to another."""
    used_at: str
    concepts: list[str]


class SessionList(TypedDict):
    sessions: list[SessionSummary]


class DecisionLog(TypedDict):
    decisions: list[log.LogEntry]


class Matches(TypedDict):
    matches: list[curation_view.Code] | list[view_records.Question]


class Seeds(TypedDict):
    seeds: list[curation_view.Seed]


class Tree(TypedDict):
    branches: list[curation_view.Branch]


class SavedDrafts(TypedDict):
    drafts: list[str]


View = curation_view.CurationView | ElicitationView


def _own(workspace: Workspace, caller: Account, session: str) -> log.SessionRecord:
    record = log.get_session(workspace, session)
    if record.owner != caller.name:
        raise ForbiddenError(
            f"This session is {record.owner}'s. Once they have saved a draft, you can start "
            "a session of your own from it in the Library."
        )
    return record


def _hosted(workspace: Space, host: Sessions, caller: Account, session: str) -> HostedSession[View]:
    return host.session(_own(workspace, caller, session).id)


@router.get("")
def list_sessions(
    workspace: Space,
    caller: Curator,
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
    offset: Annotated[int, Query(ge=0, description="How many to pass over.")] = 0,
    kind: Literal["curation", "elicitation"] | None = None,
) -> SessionList:
    """Your sessions, the last used first."""
    of_kind: dict[str, str] = {"kind": kind} if kind else {}
    found = log.find_sessions(workspace, owner=caller.name, **of_kind)[offset : offset + limit]
    return {"sessions": [_summary(workspace, record) for record in found]}


@router.post("", status_code=201)
def start_session(workspace: Space, caller: Curator, new: NewSession) -> SessionSummary:
    """Start a session. If you have one just like it with no decision yet, that one is returned."""
    record = log.create_session(workspace, **new.model_dump(), owner=caller.name, reuse=True)
    return _summary(workspace, record)


@router.get("/{session:name}")
def show_session(workspace: Space, host: Sessions, caller: Curator, session: str) -> View:
    """Where the session stands. One that was idle is resumed from its log."""
    return _shown(_hosted(workspace, host, caller, session).view())


@router.post("/{session:name}/decisions")
def decide(workspace: Space, host: Sessions, caller: Curator, session: str, sent: Deciding) -> View:
    """Store a decision, then answer with the next question."""
    decision = sent.decision.model_dump(exclude_unset=True)
    view = _hosted(workspace, host, caller, session).decide(
        decision, user=caller.name, step=sent.step, request_id=sent.request_id
    )
    return _shown(view)


@router.get("/{session:name}/decisions")
def list_decisions(workspace: Space, caller: Curator, session: str) -> DecisionLog:
    """The session's whole log, undone decisions included."""
    return {"decisions": log.read_log(workspace, _own(workspace, caller, session).id)}


@router.get("/{session:name}/search")
def search_codes(
    workspace: Space,
    host: Sessions,
    caller: Curator,
    session: str,
    text: Annotated[str, Query(max_length=MAX_QUERY)],
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
) -> Matches:
    """The codes that match a few words or the start of a code, the cohort's first."""
    hosted = _hosted(workspace, host, caller, session)
    return coarsened(Matches(matches=hosted.query("search", {"text": text, "limit": limit})))


@router.get("/{session:name}/seeds")
def suggest_seeds(
    workspace: Space,
    host: Sessions,
    caller: Curator,
    session: str,
    limit: Annotated[int, Query(ge=1, le=20)] = 5,
) -> Seeds:
    """Codes that could start a concept which explains what the session's concepts miss."""
    hosted = _hosted(workspace, host, caller, session)
    return coarsened(Seeds(seeds=hosted.query("seeds", {"limit": limit})))


@router.get("/{session:name}/tree")
def show_tree(
    workspace: Space, host: Sessions, caller: Curator, session: str, concept: Name
) -> Tree:
    """The codes around a concept's own, in both ICD versions. A `settle` decision answers them."""
    hosted = _hosted(workspace, host, caller, session)
    return coarsened(Tree(branches=listed_branches(hosted.query("tree", {"concept": concept}))))


@router.post("/{session:name}/drafts")
def save_drafts(
    workspace: Space, host: Sessions, caller: Curator, session: str, saving: Saving
) -> SavedDrafts:
    """Save the session's result as library drafts, and name them."""
    hosted = _hosted(workspace, host, caller, session)
    return {"drafts": hosted.save(user=caller.name, options=saving.model_dump(exclude_none=True))}


def _shown(view: View) -> View:
    if view["kind"] == "curation":
        withhold_reasons_and_effect(cast(curation_view.View, view))
    return coarsened(with_outcome_covered(view))


def _summary(workspace: Workspace, record: log.SessionRecord) -> SessionSummary:
    """From the log alone, so that a list wakes no actor."""
    entries = log.read_log(workspace, record.id)
    standing = log.in_force(entries)
    return SessionSummary(
        id=record.id,
        kind=record.kind,
        cohort=record.cohort,
        step=len(entries),
        decisions=sum(each["action"] != "focus" for each in standing),
        used_at=entries[-1].at if entries else record.created_at,
        concepts=_concepts(record, standing) if record.kind == "curation" else [],
    )


def _concepts(record: log.SessionRecord, standing: list[Decision]) -> list[str]:
    named: dict[str, None] = {}
    starts = record.settings.get("concepts")
    for each in [*(starts if isinstance(starts, list) else ()), *standing]:
        names = [str(each[key]) for key in ("concept", "to") if key in each]
        if each.get("action") == "rename":
            named = {names[1] if name == names[0] else name: None for name in named}
        elif each.get("action") == "drop":
            named.pop(names[0], None)
        else:
            named |= dict.fromkeys(names)
    return list(named)
