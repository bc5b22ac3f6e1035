"""Puts an entry's patterns back in place of the codes that saving froze them into."""

from collections.abc import Mapping

from phenotype_lib.accounts import ForbiddenError
from phenotype_lib.core.codes import expand
from phenotype_lib.library import Entry
from phenotype_lib.library.wildcards import KnownCodes
from phenotype_lib.workspace import Workspace


def with_patterns(
    workspace: Workspace, keys: Mapping[str, object], entry: Entry, withheld: set[str]
) -> dict[str, object]:
    """A list gets each pattern that would give it the same codes again.

    A pattern that gave a `withheld` code is put back even if it matches more by now, since a
    stand-in for that code would be saved.
    """
    known, matches = KnownCodes(workspace), dict[str, set[str]]()
    for pattern in entry.provenance.patterns:
        frozen = set(expand([pattern], entry.codes).codes)
        matches[pattern] = frozen if frozen & withheld else set(known.matches(pattern))
    widest_first = sorted(matches, key=lambda pattern: -len(matches[pattern]))

    def folded(value: object) -> object:
        if isinstance(value, dict):
            return {key: folded(each) for key, each in value.items()}
        items = value if isinstance(value, list) else [value]
        codes = {each for each in items if isinstance(each, str)}
        patterns, matched = [], set[str]()
        for pattern in widest_first if codes else ():
            if matches[pattern] <= codes and matches[pattern] - matched:
                patterns.append(pattern)
                matched |= matches[pattern]
        if withheld & codes - matched:
            raise ForbiddenError(
                f"{entry.ref} lists a local code that only a few patients have. "
                "Opening it needs the patient-level permission."
            )
        if patterns:
            return [*sorted(patterns), *(each for each in items if each not in matched)]
        return list(map(folded, items)) if value is items else value

    return {key: folded(value) for key, value in keys.items()}
