"""What an approver reads before a version can leave the workspace."""

from typing_extensions import TypedDict

from phenotype_lib.disclosure.disclosure import DataCode
from phenotype_lib.disclosure.readers import Reader
from phenotype_lib.disclosure.texts import split_at_numbers
from phenotype_lib.library.catalogue import get_working
from phenotype_lib.library.entries import Entry, EntrySummary
from phenotype_lib.workspace import Workspace


class PreviewedText(TypedDict):
    id: str | None
    text: str
    parts: list[str]
    """Every second one is a number."""
    fields: list[str]
    released: bool
    holds_id: bool
    """A patient's, so that it can never be released."""


class Preview(EntrySummary):
    review_hash: str
    texts: list[PreviewedText]
    data_codes: list[DataCode]
    people: list[str]
    """The authors and the approver."""
    held_back: list[str]
    """Why `publish` would leave this version out."""


def preview(workspace: Workspace, ref: str, *, reader: Reader | None = None) -> Preview:
    """What publishing would disclose. A lone `NAME` means its draft if it has one."""
    return preview_of(get_working(workspace, ref), reader or Reader(workspace))


def preview_of(entry: Entry, reader: Reader) -> Preview:
    disclosure = reader.disclosure
    texts: list[PreviewedText] = [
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
    shown: Preview = {
        **entry.summary(),
        "review_hash": entry.review_hash,
        "texts": texts,
        "data_codes": disclosure.from_data(entry),
        "people": list(dict.fromkeys(filter(None, (*entry.authors, entry.approver)))),
        "held_back": [each.reason for each in disclosure.objections(entry)],
    }
    return reader.covered(shown, entry)
