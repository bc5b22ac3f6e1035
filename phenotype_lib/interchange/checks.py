"""What an importing site should know before it relies on a definition."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from phenotype_lib.core.codes import SYSTEMS, WHO_ICD10, system_of
from phenotype_lib.core.text import counted, some
from phenotype_lib.criteria.trees import has_empty_window
from phenotype_lib.disclosure.disclosure import Disclosure
from phenotype_lib.library.definitions import own_codes
from phenotype_lib.library.entries import Entry
from phenotype_lib.library.wildcards import KnownCodes, unlisted_matches

# The built-in vocabulary lists these whole, so a code that it lacks is suspect.
_COMPLETE = ("ICD9CM", "ICD9Proc", "ICD10CM")
_MOST_NAMED = 50


def notices_on(entries: Sequence[Entry], known: KnownCodes) -> list[str]:
    newest = {
        entry.name: entry
        for entry in entries
        if entry.kind == "concept" or own_codes(entry.definition)
    }
    systems = {system for entry in newest.values() for system in entry.systems}
    real = set(known.of_systems(systems.intersection(_COMPLETE)))
    notices = [notice for entry in newest.values() for notice in _notices(entry, real, known)]
    notices += [
        f"Do not use {entry.ref}: it holds windows that have no day in common."
        for entry in entries
        if entry.kind == "rule" and has_empty_window(entry.phenotype)
    ]
    for system in known.absent_systems(systems):
        needing = [repr(name) for name, entry in newest.items() if system in entry.systems]
        notices.append(f"No dataset here has {system} codes. They are used by {some(needing)}.")
        here = set(map(system_of, known.in_data))
        if alike := sorted(name for name in here if name.casefold() == system.casefold()):
            notices.append(f"Your data writes {system} as {alike[0]}. Use the same letter case.")
    for system in sorted(systems - set(SYSTEMS)):
        plain = re.sub(r"[-_ ]", "", system).upper()
        alike = [
            name for name in SYSTEMS if name.upper() in plain or name.upper().startswith(plain)
        ]
        if alike and len(plain) > 2 and not known.of_systems([system]):
            what = "WHO's" if system == WHO_ICD10 else "a local system"
            notices.append(f"{system} is read as {what}, and not as {' or '.join(alike)}.")
    return notices


def _notices(entry: Entry, real: set[str], known: KnownCodes) -> Iterator[str]:
    name, named = repr(entry.name), partial(some, limit=_MOST_NAMED)
    if unlisted := unlisted_matches(entry, known.in_data):
        if not entry.version:  # any curator can import a draft
            rare = set(Disclosure(known.workspace, known).identifying(unlisted))
            unlisted = [code for code in unlisted if code not in rare]
            unlisted += [counted(len(rare), "rare local code")] * bool(rare)
        yield f"{name}: codes in your data match its patterns, and not its list: {named(unlisted)}."
    if entry.version:
        return
    if idle := [each for each in entry.provenance.patterns if not known.matches(each)]:
        yield f"{name}: no known code matches {named(idle)}."
    strange = [code for code in entry.codes if system_of(code) in _COMPLETE and code not in real]
    headings = {code: bool(known.matches(f"{code}*")) for code in strange}
    listed = set(entry.codes)
    if short := [c for c in strange if headings[c] and not listed >= set(known.matches(f"{c}*"))]:
        yield (
            f"{name}: a heading does not match the codes under it: {named(short)}. "
            "End it with *, or pass --children for a single list."
        )
    if unknown := [code for code in strange if not headings[code]]:
        yield f"{name}: neither the vocabulary nor your data has {named(unknown)}."
