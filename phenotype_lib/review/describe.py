"""An entry with all that a reviewer reads beside it, as JSON."""

from collections.abc import Mapping
from typing import Any

from phenotype_lib.disclosure.disclosure import all_codes
from phenotype_lib.disclosure.readers import Reader
from phenotype_lib.library.catalogue import all_versions, get, get_draft
from phenotype_lib.library.entries import Entry
from phenotype_lib.library.evidence import attachments
from phenotype_lib.library.records import history
from phenotype_lib.library.wildcards import unlisted_matches
from phenotype_lib.library.wording import outline, with_roles
from phenotype_lib.workspace import Workspace


def describe(workspace: Workspace, ref: str, *, reader: Reader | None = None) -> dict[str, Any]:
    """`Entry.to_json`, and:

    - `outline`: the definition in words, as indented lines;
    - `accepted`, `rejected`: each a list of `code`, `name`, `reason` and, in a rule, `role`;
    - `unlisted`: codes in this workspace's data that match a pattern and are not on the list;
    - `absent_systems`: required code systems that no dataset here has;
    - `products`: drug codes that match nothing here, since ingest stores their ingredients;
    - `outdated`: pinned versions that are deprecated or have a successor;
    - `versions`, `has_draft`, `history`, and `evidence`: the kinds that are attached.
    """
    stored, reader = get(workspace, ref, or_draft=True), reader or Reader(workspace)
    entry, known = reader.entry(stored), reader.disclosure.known
    unlisted = unlisted_matches(entry, known.in_data)
    names = reader.names([*all_codes(entry), *entry.provenance.rejected, *unlisted], stored)
    versions = all_versions(workspace, entry.name)
    shown = entry.to_json() | {
        "review_hash": stored.review_hash,
        "outline": outline(entry.definition) or _model_outline(entry, names),
        "accepted": code_rows(entry, entry.codes, names),
        "rejected": code_rows(entry, entry.provenance.rejected, names),
        "unlisted": [{"code": code, "name": names.get(code)} for code in unlisted],
        "absent_systems": known.absent_systems(entry.systems),
        "products": known.products(entry.codes),
        "outdated": outdated_pins(workspace, entry, reader),
        "versions": [{"version": v.version, "state": v.state, "hash": v.hash} for v in versions],
        "has_draft": get_draft(workspace, entry.name) is not None,
        "history": reader.history(history(workspace, entry.name), stored),
        "evidence": list(dict.fromkeys(each.kind for each in attachments(workspace, entry))),
    }
    if reader.hides_weights(stored):
        shown |= {"definition": None, "outline": []}
    return reader.covered(shown, stored)


def _model_outline(entry: Entry, names: Mapping[str, str]) -> list[str]:
    from phenotype_lib.models.figure import figure, figure_text
    from phenotype_lib.models.model import Model

    return figure_text(figure(Model.of(entry), names)).splitlines()


def code_rows(
    entry: Entry, codes: tuple[str, ...] | list[str], names: Mapping[str, str]
) -> list[dict[str, Any]]:
    reasons = {decision.code: decision.reason for decision in entry.provenance.decisions}
    rows = ({"code": c, "name": names.get(c), "reason": reasons.get(c, "")} for c in codes)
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
