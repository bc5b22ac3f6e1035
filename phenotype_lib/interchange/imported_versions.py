"""Imports versions that another workspace approved, with their numbers and hashes."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from phenotype_lib.core.errors import ConflictError
from phenotype_lib.disclosure import releases
from phenotype_lib.disclosure.disclosure import Disclosure
from phenotype_lib.disclosure.texts import text_id
from phenotype_lib.library import writes
from phenotype_lib.library.catalogue import read_versions
from phenotype_lib.library.entries import Entry
from phenotype_lib.library.evidence import PUBLISHED, Attachment, add_attachment, read_attachments
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.database import now

Evidence = Mapping[str, Mapping[str, object]]
"""By kind, such as `card`. It has passed the small-cell gate."""


def adopt(
    workspace: Workspace, versions: Sequence[tuple[Entry, Evidence]], *, user: str
) -> list[Entry]:
    """Add all of the versions, each with its evidence, or none. Returns those that were new.

    Their text counts as released: it was published, and does not come from this workspace.
    """
    added, disclosure = [], Disclosure(workspace)
    disclosure.prefetch([entry for entry, _ in versions])
    texts = {entry.ref: [each.id for each in disclosure.texts(entry)] for entry, _ in versions}
    kinds = {entry.name: entry.kind for entry, _ in versions}
    with writes.claiming(workspace, kinds, from_one_library=True) as db:
        here = {entry.ref: entry for entry in read_versions(db)}
        for entry, evidence in versions:
            own = here.get(entry.ref)
            if own and own.hash != entry.hash:
                raise ConflictError(
                    f"This library has a different {entry.ref}, and a version never changes. "
                    "Import under other names, with --prefix."
                )
            if not own:
                writes.add_version(db, entry)
                writes.record(db, user, "import", entry)
                releases.add(db, entry, dict.fromkeys(texts[entry.ref], True), user)
                added.append(entry)
            if entry.deprecation and not (own and own.deprecation):
                writes.add_deprecation(db, entry)
                writes.record(db, user, "deprecate", entry, entry.deprecation.reason)
                releases.add(db, entry, {text_id(entry.deprecation.reason): True}, user)
            _add_evidence(db, entry, evidence, user)
    return added


def _add_evidence(db: Connection, entry: Entry, evidence: Evidence, user: str) -> None:
    latest = {each.kind: each.content for each in read_attachments(db, entry)}
    for kind, content in evidence.items():
        if latest.get(PUBLISHED + kind) != content:
            add_attachment(db, entry, Attachment(PUBLISHED + kind, dict(content), user, now()))
