"""The drafts by whose turn it is, as one user sees them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from sqlalchemy import select
from typing_extensions import TypedDict

from phenotype_lib.accounts.rules import needs_second_person
from phenotype_lib.accounts.users import key_of
from phenotype_lib.core.records import Number
from phenotype_lib.disclosure.readers import Reader
from phenotype_lib.library.catalogue import Summary, list_entries
from phenotype_lib.library.entries import APPROVED, IN_REVIEW
from phenotype_lib.library.renaming import ENDS_A_DRAFT, RENAME_FROM
from phenotype_lib.library.writes import HistoryLine, history_lines
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.schema.library import drafts, history, versions

RECENT = 10


class ReviewTurn(TypedDict):
    what: Literal["submitted", "sent_back", "voided"]
    """A review is `voided` by a change to the draft."""
    user: str
    """Who did that."""
    at: str
    """When, in UTC."""
    text: str
    """Their comment."""


class QueueLine(TypedDict):
    name: str
    """The entry's."""
    kind: str
    """`concept`, `rule`, `cohort` or `model`."""
    version: Number | None
    """Null for a draft."""
    authors: list[str]
    """All who saved it."""
    changed_at: str
    """When it was last saved, or approved."""
    turn: ReviewTurn | None
    """The last step of a draft's review, if one was asked for."""


class ReviewQueue(TypedDict):
    for_me: list[QueueLine]
    """In review, and yours to approve. The longest wait comes first."""
    came_back: list[QueueLine]
    """Drafts that you wrote or submitted, whose review ended without approval."""
    for_others: list[QueueLine]
    """In review, and not yours to approve."""
    my_drafts: list[QueueLine]
    """Those that you have not handed in."""
    other_drafts: list[QueueLine]
    """The rest of the drafts."""
    approved: list[QueueLine]
    """The last ten versions in use that you wrote, the newest first."""


def last_turn(lines: Sequence[HistoryLine]) -> ReviewTurn | None:
    """Of the name's present draft."""
    turn: ReviewTurn | None = None
    for line in lines:
        action, user, at = line["action"], line["user"], line["at"]
        if action in ENDS_A_DRAFT:
            turn = None
        elif action == "submit":
            turn = ReviewTurn(what="submitted", user=user, at=at, text=line["text"])
        elif action == "send_back":
            turn = ReviewTurn(what="sent_back", user=user, at=at, text=line["text"])
        elif action in ("save", RENAME_FROM) and turn and turn["what"] == "submitted":
            turn = ReviewTurn(what="voided", user=user, at=at, text="")
    return turn


def review_queue(workspace: Workspace, user: str, *, approves: bool, reader: Reader) -> ReviewQueue:
    """`approves` says whether the user has the role for it."""
    entries = list_entries(workspace)
    hidden = reader.hidden_names({entry.name for entry in entries})
    authors, histories = _authors(workspace), _histories_of_drafts(workspace)
    approves_own = not needs_second_person(workspace, author=user, approver=user)
    queue = ReviewQueue(
        for_me=[], came_back=[], for_others=[], my_drafts=[], other_drafts=[], approved=[]
    )
    for entry in (each for each in entries if each.name not in hidden):
        lines = [] if entry.version else histories[entry.name]
        line = _line(entry, authors.get((entry.name, entry.version), []), lines, reader)
        wrote = key_of(user) in map(key_of, line["authors"])
        if entry.version:
            queue["approved"] += [line] * (wrote and entry.state == APPROVED)
        elif entry.state == IN_REVIEW:
            is_mine = approves and (approves_own or not wrote)
            (queue["for_me"] if is_mine else queue["for_others"]).append(line)
        elif line["turn"] and (wrote or key_of(user) == key_of(_submitter(lines))):
            queue["came_back"].append(line)
        else:
            (queue["my_drafts"] if wrote else queue["other_drafts"]).append(line)
    for waiting in (queue["for_me"], queue["for_others"]):
        waiting.sort(key=_last_moved)
    for own in (queue["came_back"], queue["my_drafts"], queue["other_drafts"], queue["approved"]):
        own.sort(key=_last_moved, reverse=True)
    del queue["approved"][RECENT:]
    return queue


def _line(
    entry: Summary, authors: list[str], lines: Sequence[HistoryLine], reader: Reader
) -> QueueLine:
    if (turn := last_turn(lines)) and turn["text"]:
        turn["text"] = reader.text(turn["text"])
    return QueueLine(
        name=entry.name,
        kind=entry.kind,
        version=entry.version,
        authors=authors,
        changed_at=entry.changed_at,
        turn=turn,
    )


def _last_moved(line: QueueLine) -> str:
    return line["turn"]["at"] if line["turn"] else line["changed_at"]


def _submitter(lines: Sequence[HistoryLine]) -> str:
    return next((line["user"] for line in reversed(lines) if line["action"] == "submit"), "")


def _authors(workspace: Workspace) -> dict[tuple[str, int | None], list[str]]:
    with workspace.db.connect() as db:
        pending = db.execute(select(drafts.c.name, drafts.c.authors)).all()
        numbered = db.execute(select(*versions.c["name", "version", "authors"])).all()
    return {(name, None): who for name, who in pending} | {(n, v): who for n, v, who in numbered}


def _histories_of_drafts(workspace: Workspace) -> dict[str, list[HistoryLine]]:
    found = defaultdict(list)
    for name, line in history_lines(workspace, history.c.name.in_(select(drafts.c.name))):
        found[name].append(line)
    return found
