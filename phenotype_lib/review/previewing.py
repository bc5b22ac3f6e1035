"""What an approver reads before a version can leave the workspace."""

from typing import Any

from phenotype_lib.disclosure.readers import Reader
from phenotype_lib.disclosure.texts import split_at_numbers
from phenotype_lib.library.catalogue import get_working
from phenotype_lib.library.entries import Entry
from phenotype_lib.workspace import Workspace


def preview(workspace: Workspace, ref: str, *, reader: Reader | None = None) -> dict[str, Any]:
    """What publishing would disclose. A lone `NAME` means its draft if it has one.

    - `texts`: each distinct free `text`, its `id`, the `fields` that it stands in, its `parts`
      (every second one is a number), whether it is `released`, and whether it `holds_id`, a
      patient's, and so never can be;
    - `data_codes`: each `code` that came from the data and from no vocabulary or file, its
      `patients` (exact), and whether it is `published`;
    - `people`: the authors and the approver;
    - `held_back`: why `publish` would leave this version out. Usually empty.
    """
    return preview_of(get_working(workspace, ref), reader or Reader(workspace))


def preview_of(entry: Entry, reader: Reader) -> dict[str, Any]:
    disclosure = reader.disclosure
    hidden = set(disclosure.identifying(entry.provenance.rejected))
    texts = [
        {
            "id": each.id if text == each.text else None,  # a hash would let it be guessed
            "text": text,
            "parts": split_at_numbers(text),
            "fields": list(each.fields),
            "released": each.released,
            "holds_id": each.holds_id,
        }
        for each in disclosure.texts(entry)
        if (text := each.text if each.released else reader.text(each.text, entry))
    ]
    shown = entry.summary() | {
        "review_hash": entry.review_hash,
        "texts": texts,
        "data_codes": [
            each | {"published": each["code"] not in hidden} for each in disclosure.from_data(entry)
        ],
        "people": list(dict.fromkeys(filter(None, (*entry.authors, entry.approver)))),
        "held_back": [each.reason for each in disclosure.objections(entry)],
    }
    return reader.covered(shown, entry)
