"""Finds the models and concepts that a command names. A draft is used only when asked for."""

from collections.abc import Sequence

from phenotype_lib import library
from phenotype_lib.core.errors import NotFoundError, PhenoloopError
from phenotype_lib.library.catalogue import read_versions
from phenotype_lib.library.entries import DRAFT, parse_reference
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.schema.library import versions


def find(workspace: Workspace, ref: str, *, draft: bool = False) -> library.Entry:
    """`NAME[@V]`. With `draft`, a lone `NAME` means its draft, if it has one."""
    name, version = parse_reference(ref)
    if version == DRAFT and not draft:
        raise PhenoloopError(f"{ref} is not approved. Run `phenoloop library approve` first.")
    if draft and version is None and (found := library.get_draft(workspace, name)):
        return found
    return library.get(workspace, ref)


def find_concepts(
    workspace: Workspace, refs: Sequence[str] | None, *, draft: bool = False
) -> list[library.Entry]:
    """The named concepts and rules or, where none is named, all concepts."""
    if refs:
        entries = [find(workspace, ref, draft=draft) for ref in dict.fromkeys(refs)]
    else:
        by_name = {entry.name: entry for entry in approved_concepts(workspace)}
        lines = library.list_entries(workspace) if draft else ()
        drafts = (library.get(workspace, line.ref) for line in lines if line.version is None)
        by_name |= {entry.name: entry for entry in drafts if _is_concept(entry)}
        entries = list(by_name.values())
    if not entries:
        raise NotFoundError(
            "The library has no approved concept. Curate or import some, then approve them with "
            "`phenoloop library approve`."
        )
    if len({entry.name for entry in entries}) < len(entries):
        raise PhenoloopError("Two versions of one concept are named. Keep one of them.")
    return entries


def approved_concepts(workspace: Workspace) -> list[library.Entry]:
    """Those that a command takes where none is named."""
    return list(filter(_is_concept, library.approved(workspace, kinds=("concept", "rule"))))


def _is_concept(entry: library.Entry) -> bool:
    """A curated list that holds lab results is stored as a rule."""
    return entry.kind == "concept" or (
        entry.kind == "rule" and "session" in entry.provenance.origin
    )


def with_pins(workspace: Workspace, entries: Sequence[library.Entry]) -> list[library.Entry]:
    """The entries, and those versions that they pin and this library has."""
    refs = {ref for entry in entries for ref in entry.provenance.uses}
    refs -= {entry.ref for entry in entries}
    names = {parse_reference(ref)[0] for ref in refs}
    with workspace.db.connect() as db:
        stored = read_versions(db, versions.c.name.in_(names))
    return [*entries, *(entry for entry in stored if entry.ref in refs)]


def find_definitions(workspace: Workspace, refs: Sequence[str]) -> list[library.Entry]:
    """Concepts and rules to look into. Drafts will do, and a model stands for those it pins."""
    if not refs:
        return find_concepts(workspace, None)
    named = [library.get(workspace, ref, or_draft=True) for ref in refs]
    found = [
        part
        for entry in named
        for part in (with_pins(workspace, [entry])[1:] if entry.kind == "model" else [entry])
    ]
    if not found:
        raise PhenoloopError(f"{named[0].ref} takes no concept or rule. Name one.")
    return list({entry.ref: entry for entry in found}.values())
