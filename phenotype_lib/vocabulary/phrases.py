"""A name for a heading. CMS's description files name only the billable codes below it."""

import re
from collections import Counter
from collections.abc import Sequence

_SHARE = 0.75  # families end in an "other" or "unspecified" code that is worded differently
_LONGEST = 12
_FILLER = frozenset(
    "a and as by due for from in not of on or other specified the to type unspecified with "  # noqa: SIM905
    "without".split()
)


def shared_phrase(names: Sequence[str]) -> str:
    """The longest run of words that most of the names hold, preferring one that opens them.

    >>> shared_phrase(["Left heart failure", "Systolic heart failure, acute"])
    'Heart failure'
    """
    if len(names) == 1:
        return names[0]
    held: Counter[tuple[str, ...]] = Counter()
    opening: Counter[tuple[str, ...]] = Counter()
    for name in names:
        # Only the first clause: later ones give qualifiers such as "initial encounter".
        words = tuple(re.findall(r"[\w'-]+", name.lower().partition(",")[0]))
        phrases = _phrases(words)
        held.update(phrases)
        opening.update(phrase for phrase in phrases if words[: len(phrase)] == phrase)
    for uses in (opening, held):
        if shared := [phrase for phrase, count in uses.items() if count >= _SHARE * len(names)]:
            return " ".join(max(shared, key=lambda phrase: (len(phrase), phrase))).capitalize()
    return ""


def _phrases(words: tuple[str, ...]) -> set[tuple[str, ...]]:
    ends = [n for n, word in enumerate(words) if word not in _FILLER]
    return {words[a : b + 1] for a in ends for b in ends if a <= b < a + _LONGEST}
