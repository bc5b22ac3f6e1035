"""What approvers have let out of each version."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, select

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.text import counted
from phenotype_lib.disclosure.texts import Text
from phenotype_lib.library import writes
from phenotype_lib.library.entries import Entry, reference
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.schema.library import releases

WHOLE = "version"
"""In place of a text's id: the version may leave although it would be held back."""

Choice = bool | Collection[str]
"""True for every text that can be released, or the ids of some."""


def chosen(texts: Sequence[Text], choice: Choice) -> set[str]:
    """The ids that a choice stands for."""
    free = {each.id for each in texts if not each.holds_id}
    if isinstance(choice, bool):
        return free if choice else set()
    choice = [choice] if isinstance(choice, str) else choice
    require_known(texts, choice)
    if barred := sorted(set(choice) - free):
        raise PhenoloopError(
            f"The text {barred[0]} holds a patient's id, so it cannot be released. Leave it out."
        )
    return set(choice)


def require_known(texts: Sequence[Text], ids: Collection[str]) -> None:
    if set(ids) - {each.id for each in texts}:
        raise PhenoloopError(
            "One of these ids is that of no text here. Take the ids from the preview, and read it "
            "again if the text has changed."
        )


def add(db: Connection, entry: Entry, decided: Mapping[str, bool], user: str) -> None:
    row = {"name": entry.name, "version": entry.version, "by": user, "at": now()}
    db.execute(releases.insert(), row | {"decided": dict(decided)})


def decide(db: Connection, entry: Entry, ids: Collection[str], user: str, *, out: bool) -> None:
    """Store a release, or its withdrawal, with a line in the history and the audit trail."""
    if ids:
        add(db, entry, dict.fromkeys(sorted(ids), out), user)
        what = "the version" if WHOLE in ids else counted(len(ids), "text")
        writes.record(db, user, "release" if out else "withhold", entry, what)


def read_releases(db: Connection, names: Collection[str]) -> dict[str, dict[str, bool]]:
    """By `NAME@V`, the last word on each id."""
    query = select(*releases.c["name", "version", "decided"]).where(releases.c.name.in_(names))
    found: dict[str, dict[str, bool]] = {}
    for name, version, decided in db.execute(query.order_by(releases.c.id)):
        found.setdefault(reference(name, version), {}).update(decided)
    return found
