"""Imports a file as drafts, or a bundle as versions."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from phenotype_lib.core.codes import expand, is_pattern
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.text import some
from phenotype_lib.criteria import Count
from phenotype_lib.interchange.atlas import read_atlas
from phenotype_lib.interchange.atlas_cohorts import read_atlas_cohort
from phenotype_lib.interchange.bundle import read_bundle
from phenotype_lib.interchange.checks import notices_on
from phenotype_lib.interchange.codelist import read_codelist
from phenotype_lib.interchange.formats import IMPORT_FORMATS
from phenotype_lib.interchange.imported_versions import adopt
from phenotype_lib.interchange.reading import (
    INCOMPLETE,
    ImportContext,
    ImportOptions,
    paragraphs,
    parse_json,
    read_bytes,
)
from phenotype_lib.library.catalogue import all_drafts, approved
from phenotype_lib.library.cohort_files import cohort_draft, is_cohort
from phenotype_lib.library.conflicts import Base, OnConflict
from phenotype_lib.library.drafts import save_drafts
from phenotype_lib.library.entries import Draft, Entry, EntrySummary, entry_name
from phenotype_lib.library.provenance import EXCLUDED, LISTED, CodeDecision
from phenotype_lib.library.rule_files import read_rules
from phenotype_lib.library.wildcards import KnownCodes
from phenotype_lib.tables.documents import load_yaml
from phenotype_lib.workspace import Workspace

MAX_DEFINITIONS = 10_000
_FLAGS = {"references": "reference", "columns": "column"}
_ONLY_FOR = {
    "system": ("csv",),
    "children": ("csv",),
    "columns": ("csv",),
    "source_codes": ("atlas",),
    "fingerprint": ("bundle",),
} | dict.fromkeys(("name", "notes", "references", "merge"), ("csv", "fhir", "atlas", "rules"))


class ImportReport(TypedDict):
    format: str
    entries: list[EntrySummary]
    notices: list[str]


@dataclass(frozen=True)
class Imported:
    format: str
    entries: list[Entry]
    notices: list[str]
    """What did not carry over, and what will not work here as it did there."""

    def to_json(self) -> ImportReport:
        entries = [entry.summary() for entry in self.entries]
        return {"format": self.format, "entries": entries, "notices": self.notices}


def import_path(
    workspace: Workspace,
    path: str | os.PathLike[str],
    *,
    user: str,
    format: str | None = None,
    **options: Any,
) -> Imported:
    """Import all that a file or a published folder holds, or nothing. See `ImportOptions`."""
    context = ImportContext(Path(path), ImportOptions(**options), KnownCodes(workspace))
    if not context.path.exists():
        raise PhenoloopError(f"Cannot find {path}. Check the path.")
    format = format or _recognise(context.path)
    _check_options(format, context.options)
    if format == "bundle":
        entries = _import_bundle(workspace, context, user)
    else:
        _read(workspace, format, context)
        earlier = {entry.name: entry for entry in (*approved(workspace), *all_drafts(workspace))}
        new = _finished(context, earlier)
        unrelated = (d for d in new if _shares_only_a_file_name(d, earlier.get(d.name), context))
        entries = save_drafts(
            workspace,
            new,
            user=user,
            bases={draft.name: Base(None) for draft in unrelated},
            on_conflict=_on_conflict(context.options),
            known=context.known,
        )
        for entry in entries:
            context.notices += _losses(earlier.get(entry.name, entry), entry)
    return Imported(format, entries, context.notices + notices_on(entries, context.known))


def _recognise(path: Path) -> str:
    if path.is_dir() or path.name == "bundle.json":
        return "bundle"
    if path.suffix.lower() in (".yaml", ".yml"):
        return "rules"
    if path.suffix.lower() not in (".json", ".fhir", ".atlas"):
        return "csv"
    data = parse_json(read_bytes(path), path.name)
    keys = data.keys() if isinstance(data, dict) else set()
    if "resourceType" in keys:
        return "fhir"
    if keys & {"items", "ConceptSets", "expression"}:
        return "atlas"
    raise PhenoloopError(
        f"{path.name} is not a FHIR ValueSet, an ATLAS concept set or an ATLAS cohort. "
        "For a published library, name its folder."
    )


def _check_options(format: str, options: ImportOptions) -> None:
    if format not in IMPORT_FORMATS:
        raise PhenoloopError(f"Cannot import {format!r}. Formats: {', '.join(IMPORT_FORMATS)}.")
    for option, formats in _ONLY_FOR.items():
        if getattr(options, option) and format not in formats:
            flag = _FLAGS.get(option, option.replace("_", "-"))
            raise PhenoloopError(f"--{flag} does not apply to the format {format}. Leave it out.")


def _read(workspace: Workspace, format: str, context: ImportContext) -> None:
    path = context.path
    if path.is_dir():
        raise PhenoloopError(f"{path} is a folder. Name a file in it.")
    if format == "rules":
        document = load_yaml(path)
        if is_cohort(document.value):
            context.drafts.append(cohort_draft(workspace, document.value, document.file))
        else:
            context.drafts += read_rules(workspace, path)
    elif format == "fhir":
        from phenotype_lib.interchange.fhir_reader import read_fhir  # slow to load

        read_fhir(parse_json(read_bytes(path), path.name), context)
    elif format == "atlas":
        read_atlas(data := parse_json(read_bytes(path), path.name), context)
        if isinstance(data, dict) and "PrimaryCriteria" in data:
            read_atlas_cohort(data, context)
    else:
        read_codelist(context)


def _finished(context: ImportContext, earlier: Mapping[str, Entry]) -> list[Draft]:
    path, options = context.path, context.options
    if not 0 < len(context.drafts) <= MAX_DEFINITIONS:
        raise PhenoloopError(f"{path.name} must hold from 1 to {MAX_DEFINITIONS:,} definitions.")
    cohorts = [draft for draft in context.drafts if draft.definition.kind == "cohort"]
    named = cohorts or context.drafts  # beside a cohort, its concept sets keep their names
    if options.name and len(named) > 1:
        raise PhenoloopError(f"{path.name} holds several definitions. Use --prefix, not --name.")
    finished = []
    for draft in context.drafts:
        name = entry_name(options.prefix + ((draft is named[0] and options.name) or draft.name))
        if isinstance(draft.definition, Count) and not draft.definition.codes:
            context.notices.append(f"{name!r} has no code, and is left out.")
            continue
        provenance = replace(
            draft.provenance,
            notes=paragraphs(options.notes, draft.provenance.notes),
            references=(*options.references, *draft.provenance.references),
            origin={"file": path.name},
        )
        draft = Draft(name, draft.definition, provenance)
        known = earlier.get(name)
        merging = options.merge and known and _on_conflict(options).answers(known)
        related = known and not _shares_only_a_file_name(draft, known, context)
        if known and related and (known.version or not merging):  # a merge keeps all of a draft
            draft = _with_earlier_decisions(draft, known)
        finished.append(_with_reasons(draft))
    if not finished:
        raise PhenoloopError(f"{path.name} has no code that can be resolved.")
    return finished


def _on_conflict(options: ImportOptions) -> OnConflict:
    return OnConflict(options.merge, options.replace, options.seen)


def _shares_only_a_file_name(draft: Draft, earlier: Entry | None, context: ImportContext) -> bool:
    """Unrelated lists arrive as `codes.csv`, and one is then no revision of the other."""
    if not earlier or context.options.name or not isinstance(draft.definition, Count):
        return False
    name = draft.name.removeprefix(context.options.prefix)
    if len(context.drafts) > 1 or not context.path.name.startswith(f"{name}."):
        return False
    codes = {*draft.definition.codes, *expand(draft.definition.codes, earlier.codes).codes}
    return bool(earlier.codes) and codes.isdisjoint(earlier.codes)


def _losses(earlier: Entry, saved: Entry) -> Iterator[str]:
    if dropped := sorted(set(earlier.codes) - set(saved.codes)):
        source = earlier.provenance.origin.get("file")
        whence = f", which came from {source}," if source else ""
        yield f"{earlier.ref}{whence} had codes that the new draft lacks: {some(dropped)}."
    if restored := sorted(set(earlier.provenance.rejected) & set(saved.codes)):
        yield f"{earlier.ref} rejected codes that the file lists by name: {some(restored)}."


def _with_earlier_decisions(draft: Draft, earlier: Entry) -> Draft:
    """The file decides the codes that it names. Reasons, rejections and notes stay otherwise."""
    new, old = draft.provenance, earlier.provenance
    provenance = replace(
        new,
        notes=new.notes or ("" if INCOMPLETE in old.notes else old.notes),
        references=new.references or old.references,
    )
    if isinstance(draft.definition, Count):
        named = set(draft.definition.codes)
        codes = [decision.code for decision in old.decisions]
        covered = named.union(expand(draft.definition.codes, codes).codes)
        kept = {
            d.code: d
            for d in old.decisions
            if (d.code in covered if d.accepted else d.code not in named)
            and not (d.reason == EXCLUDED and d.code in covered)  # the file took that back
        }
        said = (
            d
            for d in new.decisions
            if not (d.is_stock and d.code in kept and kept[d.code].accepted == d.accepted)
        )
        provenance = replace(
            provenance,
            decisions=(*kept.values(), *said),
            terms=old.terms | new.terms,
            omop=old.omop | new.omop,
        )
    return replace(draft, provenance=provenance)


def _with_reasons(draft: Draft) -> Draft:
    """Every code has a reason, if only that the file listed it."""
    if not isinstance(draft.definition, Count):
        return draft
    provenance = draft.provenance
    listed = (
        CodeDecision(code, True, LISTED) for code in draft.definition.codes if not is_pattern(code)
    )
    named = {*draft.definition.codes, *provenance.rejected}
    terms = {c.removesuffix("*"): term for c, term in provenance.terms.items() if c in named}
    return replace(
        draft,
        provenance=replace(provenance, decisions=(*listed, *provenance.decisions), terms=terms),
    )


def _import_bundle(workspace: Workspace, context: ImportContext, user: str) -> list[Entry]:
    folder, prefix = context.path, context.options.prefix
    folder = folder if folder.is_dir() else folder.parent
    versions = []
    for published in read_bundle(folder, fingerprint=context.options.fingerprint):
        entry = published.entry
        uses = tuple(prefix + ref for ref in entry.provenance.uses)
        provenance = replace(entry.provenance, uses=uses, origin={"bundle": folder.name})
        entry = replace(entry, name=entry_name(prefix + entry.name), provenance=provenance)
        versions.append((entry, published.evidence))
    if had := len(versions) - len(adopt(workspace, versions, user=user)):
        context.notices.append(f"Versions that this library already had: {had:,}.")
    return [entry for entry, _ in versions]
