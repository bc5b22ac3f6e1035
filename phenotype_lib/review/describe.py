"""An entry with all that a reviewer reads beside it, as JSON."""

from collections.abc import Iterable, Mapping

from typing_extensions import TypedDict

from phenotype_lib.core.records import Number
from phenotype_lib.core.small_cells import EXACT
from phenotype_lib.diagnostics.validation_results import ValidationResult, results
from phenotype_lib.disclosure.disclosure import all_codes
from phenotype_lib.disclosure.readers import Reader
from phenotype_lib.library.catalogue import all_versions, get, get_draft
from phenotype_lib.library.entries import Entry, SharedEntryRecord
from phenotype_lib.library.evidence import attachments
from phenotype_lib.library.provenance import StoredProvenance
from phenotype_lib.library.wildcards import unlisted_matches
from phenotype_lib.library.wording import outline, with_roles
from phenotype_lib.library.writes import HistoryLine, history
from phenotype_lib.models.figure import NamedCode, figure, figure_text
from phenotype_lib.models.model import Model
from phenotype_lib.workspace import Workspace


class CodeRow(NamedCode):
    reason: str


class VersionLine(TypedDict):
    version: Number | None
    state: str
    hash: str


class SharedDescription(SharedEntryRecord):
    outline: list[str]
    """The definition in words, as indented lines."""
    accepted: list[CodeRow]
    rejected: list[CodeRow]
    unlisted: list[NamedCode]
    """Codes in this workspace's data that match a pattern and are not on the list."""
    absent_systems: list[str]
    """Required code systems that no dataset here has."""
    outdated: list[str]
    """Pinned versions that are deprecated or have a successor."""
    versions: list[VersionLine]
    has_draft: bool
    history: list[HistoryLine]
    evidence: list[str]
    """The kinds that are attached."""
    validations: list[ValidationResult]


class Description(SharedDescription, StoredProvenance):
    """With the `baseline`, and the `origin`, which may name the server's files."""


def describe(workspace: Workspace, ref: str, *, reader: Reader | None = None) -> Description:
    stored, reader = get(workspace, ref, or_draft=True), reader or Reader(workspace)
    entry, known = reader.entry(stored), reader.disclosure.known
    unlisted = unlisted_matches(entry, known.in_data)
    names = reader.names([*all_codes(entry), *entry.provenance.rejected, *unlisted], stored)
    versions = all_versions(workspace, entry.name)
    shown: Description = {
        **entry.to_json(),
        "review_hash": stored.review_hash,
        "outline": outline(entry.definition) or _model_outline(entry, names),
        "accepted": code_rows(entry, entry.codes, names),
        "rejected": code_rows(entry, entry.provenance.rejected, names),
        "unlisted": [{"code": code, "name": names.get(code)} for code in unlisted],
        "absent_systems": known.absent_systems(entry.systems),
        "outdated": outdated_pins(workspace, entry, reader),
        "versions": [{"version": v.version, "state": v.state, "hash": v.hash} for v in versions],
        "has_draft": get_draft(workspace, entry.name) is not None,
        "history": reader.history(history(workspace, entry.name), stored),
        "evidence": list(dict.fromkeys(each.kind for each in attachments(workspace, entry))),
        "validations": results(
            workspace, stored, EXACT if reader.patient_level else workspace.gate
        ),
    }
    if reader.hides_weights(stored):
        shown |= {"definition": None, "outline": []}
    return reader.covered(shown, stored)


def _model_outline(entry: Entry, names: Mapping[str, str]) -> list[str]:
    return figure_text(figure(Model.of(entry), names)).splitlines()


def code_rows(entry: Entry, codes: Iterable[str], names: Mapping[str, str]) -> list[CodeRow]:
    reasons = {decision.code: decision.reason for decision in entry.provenance.decisions}
    rows = (CodeRow(code=c, name=names.get(c), reason=reasons.get(c, "")) for c in codes)
    return with_roles(rows, entry.definition)


def outdated_pins(workspace: Workspace, entry: Entry, reader: Reader) -> list[str]:
    """A sentence for each version that the entry pins and the library has moved on from."""
    found = []
    for ref in entry.provenance.uses:
        versions = all_versions(workspace, ref)
        pinned = next((version for version in versions if version.ref == ref), None)
        in_use = next((version for version in versions[::-1] if not version.deprecation), None)
        if pinned and pinned.deprecation and (ended := reader.entry(pinned).deprecation):
            found.append(f"{ref} is deprecated: {ended.reason}")
        elif pinned and in_use and in_use.hash != pinned.hash:
            found.append(f"{ref} has been followed by {in_use.ref}.")
    return found
