"""Says how much free text stays inside."""

from collections.abc import Sequence

from typing_extensions import TypedDict

from phenotype_lib.core.records import Number
from phenotype_lib.core.text import counted, some
from phenotype_lib.disclosure.disclosure import Disclosure
from phenotype_lib.library.entries import Entry


class Withheld(TypedDict):
    ref: str
    texts: Number
    with_ids: Number
    """Those of them that hold a patient's id."""


def withheld(disclosure: Disclosure, entries: Sequence[Entry]) -> list[Withheld]:
    disclosure.prefetch(entries)
    return [
        Withheld(ref=entry.ref, texts=len(kept), with_ids=sum(each.holds_id for each in kept))
        for entry in entries
        if (kept := [each for each in disclosure.texts(entry) if not each.released])
    ]


def withheld_notes(found: Sequence[Withheld]) -> list[str]:
    open_texts = {each["ref"]: each["texts"] - each["with_ids"] for each in found}
    barred = {each["ref"]: each["with_ids"] for each in found}
    sentences = {
        "Withheld {} that no approver has released ({}). `phenoloop library release NAME@V` shows "
        "a version's text and asks.": open_texts,
        "Withheld {} with a patient's id ({}). Such text cannot be released.": barred,
    }
    return [
        sentence.format(counted(total, "text"), some([ref for ref in texts if texts[ref]]))
        for sentence, texts in sentences.items()
        if (total := sum(texts.values()))
    ]
