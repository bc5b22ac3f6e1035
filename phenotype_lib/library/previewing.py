"""What an approver reads before a version can leave the workspace."""

from typing import Any

from phenotype_lib.library.catalogue import get_working
from phenotype_lib.library.disclosure import Disclosure, fixed_text, free_text
from phenotype_lib.library.entries import Entry
from phenotype_lib.workspace import Workspace


def preview(workspace: Workspace, ref: str) -> dict[str, Any]:
    """What publishing would disclose. A lone `NAME` means its draft if it has one.

    - `texts`: each distinct `text` as it would be published, the `fields` that it stands in, and
      whether a patient id or a small count was taken out of it (`cleaned`);
    - `data_codes`: each `code` that came from the data and from no vocabulary or file, its
      `patients` (exact), and whether it is `published`;
    - `people`: the authors and the approver;
    - `held_back`: why `publish` would leave this version out. Usually empty.
    """
    return preview_of(get_working(workspace, ref), Disclosure(workspace))


def preview_of(entry: Entry, disclosure: Disclosure) -> dict[str, Any]:
    clean = disclosure.cleaner(entry)
    hidden = set(disclosure.identifying(entry.provenance.rejected))
    unpublished = {f"reason for {code}" for code in hidden}
    fields_of: dict[str, list[str]] = {}
    for field, text in free_text(entry):
        if field not in unpublished:
            fields_of.setdefault(text, []).append(field)
    texts = [
        {"text": clean(text), "fields": fields, "cleaned": clean(text) != text}
        for text, fields in fields_of.items()
    ]
    texts += [
        {"text": text, "fields": [field], "cleaned": False}
        for field, text in dict.fromkeys(fixed_text(entry))
        if field.startswith("note")
    ]
    return entry.summary() | {
        "review_hash": entry.review_hash,
        "texts": texts,
        "data_codes": [
            each | {"published": each["code"] not in hidden} for each in disclosure.from_data(entry)
        ],
        "people": list(dict.fromkeys(filter(None, (*entry.authors, entry.approver)))),
        "held_back": disclosure.objections(entry),
    }
