"""Finds the models and concepts that a command names. A draft is used only when asked for."""

from collections.abc import Sequence
from contextlib import suppress

from phenotype_lib import library
from phenotype_lib.errors import NotFoundError, PhenoloopError
from phenotype_lib.library.entries import DRAFT, parse_reference
from phenotype_lib.workspace import Workspace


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
        by_name = {entry.name: entry for entry in library.approved(workspace, kinds=("concept",))}
        for line in library.list_entries(workspace, kind="concept") if draft else ():
            if line.version is None:
                by_name[line.name] = library.get(workspace, line.ref)
        entries = list(by_name.values())
    if not entries:
        raise NotFoundError(
            "The library has no approved concept. Curate or import some, then approve them with "
            "`phenoloop library approve`."
        )
    if len({entry.name for entry in entries}) < len(entries):
        raise PhenoloopError("Two versions of one concept are named. Keep one of them.")
    return entries


def deprecations(workspace: Workspace, entry: library.Entry) -> list[str]:
    """A warning for an entry that is deprecated, and for each such version that it pins."""
    used = [entry]
    for ref in entry.provenance.uses:
        with suppress(NotFoundError):
            used.append(library.get(workspace, ref))
    return [f"{e.ref} is deprecated: {e.deprecation.reason}" for e in used if e.deprecation]
