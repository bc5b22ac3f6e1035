"""The free text of an entry: all that someone typed, or that a file brought."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from phenotype_lib.core.hashing import content_hash
from phenotype_lib.criteria.trees import map_names
from phenotype_lib.library.definitions import with_criteria
from phenotype_lib.library.entries import Entry
from phenotype_lib.library.provenance import (
    ADDED,
    EXCLUDED,
    LISTED,
    MATCHES,
    REJECTED,
    CodeDecision,
)

DEPRECATION = "deprecation"
NO_REASON = "No reason was released."
_STOCK = {
    *("", LISTED, EXCLUDED, ADDED, REJECTED),
    *("A seed of the concept.", "Moved here from another concept's proposals."),
    *(f"{verb} by the curator." for verb in ("Chosen", "Accepted", "Rejected")),
}
_THROUGH = re.compile(rf"{MATCHES}(\w+:.*)|(?:Accepted|Rejected) with all of ([\w-]+:.*)\.")
EXPERTS_ANSWER = re.compile(
    r"The expert's answer: "
    r"((raises|lowers) (a little|moderately|strongly)|not relevant|don't know)\."
)
_NUMBER = re.compile(
    r"(\d+(?:[.,]\d+)*|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|single|both"
    r"|couple|pair|once|twice)\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Text:
    text: str
    fields: tuple[str, ...]
    """Where it stands, such as `notes` or `reason for ICD9CM:311`."""
    holds_id: bool
    released: bool

    @property
    def id(self) -> str:
        return text_id(self.text)


def text_id(text: str) -> str:
    """Names that very text, so a release cannot pass to an edited one."""
    return content_hash(text)[:16]


def split_at_numbers(text: str) -> list[str]:
    """Every second part is a number. They are marked for the approver's eye, and decide nothing.

    >>> split_at_numbers("adds 8 new patients, two of them men")
    ['adds ', '8', ' new patients, ', 'two', ' of them men']
    """
    return _NUMBER.split(text)


def family_of(reason: str) -> str | None:
    """The pattern or family that a reason names, if it has the form of a stock one."""
    found = _THROUGH.fullmatch(reason)
    return found and (found[1] or found[2])


def with_texts(
    entry: Entry, change: Callable[[str, str], str], *, is_named: Callable[[str], bool]
) -> Entry:
    """The entry with `change(field, text)` for each free text. An empty answer drops the text.

    `is_named` says whether the vocabulary has a code, so that its term is of no use.
    """
    typed = entry.provenance

    def changed(field: str, text: str) -> str:
        return text and change(field, text)

    def is_stock(each: CodeDecision) -> bool:
        if family := family_of(each.reason):
            is_prefix = each.code.startswith(family.rstrip("*."))
            return is_prefix or family in typed.patterns or is_named(family)
        return each.reason in _STOCK

    provenance = replace(
        typed,
        notes=changed("notes", typed.notes),
        tuned_for=changed("tuned for", typed.tuned_for),
        references=tuple(filter(None, (changed("reference", text) for text in typed.references))),
        decisions=tuple(
            each
            if is_stock(each)
            else replace(each, reason=changed(f"reason for {each.code}", each.reason))
            for each in typed.decisions
        ),
        terms={
            code: kept
            for code, term in typed.terms.items()
            if not is_named(code) and (kept := changed(f"name of {code}", term))
        },
    )
    if (ended := entry.deprecation) and ended.reason != NO_REASON:
        ended = replace(ended, reason=changed(DEPRECATION, ended.reason) or NO_REASON)
    renamed = partial(map_names, change=partial(changed, "name of a part"))
    definition = with_criteria(entry.definition, renamed)
    return replace(entry, definition=definition, provenance=provenance, deprecation=ended)
