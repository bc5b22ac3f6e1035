"""A rule or a cohort as the document that the editor holds: opening, checking and saving it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from typing_extensions import TypedDict

from phenotype_lib.authoring.patterns import with_patterns
from phenotype_lib.core.codes import expand
from phenotype_lib.core.errors import DocumentError, NotFoundError, PhenoloopError
from phenotype_lib.core.records import Countless
from phenotype_lib.criteria import CohortDefinition, Group
from phenotype_lib.criteria.leaks import sees_future
from phenotype_lib.criteria.wording import plain_outline
from phenotype_lib.criteria.writer import document_of, yaml_text
from phenotype_lib.disclosure.readers import Reader
from phenotype_lib.engine.evaluator import needs_index
from phenotype_lib.interchange.atlas_cohort_reader import translate
from phenotype_lib.interchange.atlas_concepts import VocabularyConcepts
from phenotype_lib.interchange.atlas_keys import UnsupportedError
from phenotype_lib.interchange.reading import parse_json
from phenotype_lib.library import REFUSE, Base, Draft, Entry, ModelDefinition, OnConflict, get
from phenotype_lib.library.catalogue import base_hash, get_working, lookup_in
from phenotype_lib.library.cohort_files import cohort_draft, is_cohort
from phenotype_lib.library.definitions import codes_of
from phenotype_lib.library.drafts import save_draft
from phenotype_lib.library.entries import entry_name
from phenotype_lib.library.provenance import Provenance
from phenotype_lib.library.rule_files import rule_draft
from phenotype_lib.tables.documents import parse_yaml
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace

Kind = Literal["rule", "cohort"]


class Opened(TypedDict):
    ref: str
    """The draft or version that was read."""
    hash: str
    """The state of its name then. If that has changed at saving: 409."""


class EditorDocument(TypedDict):
    kind: str
    """`rule`, `cohort` or `concept`."""
    definition: Countless
    """The keys of its YAML file."""
    opened: Opened | None
    """If it is from the library. Quote it when you save."""


class Mistake(TypedDict):
    key: str
    """Where it is, such as `include[2].days`. Empty for the whole definition."""
    text: str
    """The cause, and what to do."""


class CheckedDocument(TypedDict):
    yaml: str
    """The definition as a file, mistakes and all."""
    mistake: Mistake | None
    """The first."""
    outline: list[str]
    """Plain English, as indented lines. Empty if there is a mistake."""
    needs_index: bool
    """Whether it is a rule with a window, which can only be counted from some day."""


def open_entry(workspace: Workspace, ref: str, reader: Reader) -> EditorDocument:
    """A lone `NAME` means its draft, if it has one."""
    stored = get_working(workspace, ref)
    entry = reader.entry(stored)
    if isinstance(entry.definition, ModelDefinition):
        raise PhenoloopError(f"{entry.ref} is a model, which is fitted and not written.")
    about = {"notes": entry.provenance.notes, "references": list(entry.provenance.references)}
    document: dict[str, object] = {"name": entry.name}
    keys = document_of(entry.definition, lookup_in(workspace))
    document |= with_patterns(workspace, keys, stored, reader.withheld_codes(stored))
    document |= {key: value for key, value in about.items() if value}
    opened = Opened(ref=entry.ref, hash=base_hash(workspace, stored))
    return EditorDocument(kind=entry.kind, definition=document, opened=opened)


def open_file(workspace: Workspace, name: str, content: bytes) -> EditorDocument:
    """An ATLAS cohort if the name ends in .json, and otherwise YAML, which is not checked."""
    if name.lower().endswith(".json"):
        document: dict[str, object] = {"name": Path(name).stem}
        cohort = _atlas_cohort(workspace, name, content)
        document |= document_of(replace(cohort, allow_future=sees_future(cohort)))
        document.pop("features", None)  # ATLAS has none, so the usual ones serve
    elif isinstance(value := parse_yaml(content, name), dict):
        document = value
    else:
        raise PhenoloopError(f"{name} must hold one rule or one cohort, as keys and values.")
    kind = "cohort" if is_cohort(document) else "rule"
    return EditorDocument(kind=kind, definition=document, opened=None)


def _atlas_cohort(workspace: Workspace, name: str, content: bytes) -> CohortDefinition:
    document, omop = parse_json(content, name), load_vocabulary(workspace).omop
    if not isinstance(document, dict) or "PrimaryCriteria" not in document:
        raise PhenoloopError(f"{name} is not an ATLAS cohort. The Library imports concept sets.")
    if not omop.loaded:
        raise PhenoloopError(
            "An ATLAS cohort needs OMOP's vocabulary. Ask your data team to add it from Athena."
        )
    try:
        return translate(document, "", VocabularyConcepts(omop))
    except UnsupportedError as error:
        cause = str(error).rstrip(".")
        raise PhenoloopError(f"{name} cannot be run exactly, because of {cause}.") from None


def check(workspace: Workspace, kind: Kind, document: Mapping[str, object]) -> CheckedDocument:
    """It needs no name yet."""
    checked = CheckedDocument(yaml=yaml_text(document), mistake=None, outline=[], needs_index=False)
    try:
        definition = _draft(workspace, kind, {**document, "name": "unnamed"}).definition
    except PhenoloopError as error:
        key = error.key if isinstance(error, DocumentError) else ""
        checked["mistake"] = Mistake(key=key, text=str(error))
    else:
        assert not isinstance(definition, ModelDefinition)
        checked["outline"] = plain_outline(definition)
        checked["needs_index"] = isinstance(definition, Group) and needs_index(definition)
    return checked


def save(
    workspace: Workspace,
    kind: Kind,
    document: Mapping[str, object],
    *,
    user: str,
    opened: Opened | None = None,
    on_conflict: OnConflict = REFUSE,
) -> Entry:
    """Under the name that was `opened` it is a change to that entry, and under another a copy."""
    draft = _draft(workspace, kind, document)
    provenance, base = draft.provenance, Base(None)
    if opened:
        with suppress(NotFoundError):  # a draft may have been approved or discarded since
            start = get(workspace, opened["ref"])
            provenance = _with_sources(draft, start.provenance)
            if start.name == entry_name(draft.name):
                provenance = replace(provenance, origin=start.provenance.origin | {"edited": True})
                base = Base(opened["hash"], from_version=bool(start.version))
    return save_draft(
        workspace,
        draft.name,
        draft.definition,
        user=user,
        provenance=provenance,
        base=base,
        on_conflict=on_conflict,
    )


def _draft(workspace: Workspace, kind: Kind, document: Mapping[str, object]) -> Draft:
    return (cohort_draft if kind == "cohort" else rule_draft)(workspace, document)


def _with_sources(draft: Draft, earlier: Provenance) -> Provenance:
    """Keeps what a document does not say of the codes that are still there."""
    codes = set(codes_of(draft.definition))
    idle = set(expand(earlier.patterns, codes).unmatched)
    return replace(
        draft.provenance,
        patterns=tuple(each for each in earlier.patterns if each not in idle),
        terms={code: term for code, term in earlier.terms.items() if code in codes},
        omop={code: row for code, row in earlier.omop.items() if code in codes},
    )
