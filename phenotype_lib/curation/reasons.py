"""Says what ties a proposed code to a concept, in a clinician's terms and with no count."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from phenotype_lib.code_similarity.similarity import (
    BLOCK,
    CATEGORY,
    CONTEXT,
    LETTERS,
    NEARBY,
    WORDS,
    text_of,
)
from phenotype_lib.code_similarity.tokens import stem_of, stems, words
from phenotype_lib.curation.concept import Verdicts
from phenotype_lib.curation.similarity_features import ASSOCIATION, SETTING, SimilarityFeatures

LONGEST_NAME = 70
# The most telling first: a tie, how strong it must be, and its wording.
_GROUNDS = (
    (CATEGORY, 1.0, "It is in the same family as {}."),
    (WORDS, 0.25, "Its name shares “{shared}” with {}."),
    (ASSOCIATION, 0.4, "It is often recorded for the same patients as {}."),
    (BLOCK, 0.5, "It is in the same section of the classification as {}."),
    (LETTERS, 0.3, "Its name resembles {}."),
    (NEARBY, 0.5, "Its code is close to that of {}."),
    (CONTEXT, 0.2, "It is recorded beside much the same codes as {}."),
    (SETTING, 0.5, "It is recorded for similar kinds of patient as {}."),
)


def reason_for(field: SimilarityFeatures, evidence: Verdicts, column: int) -> str:
    """The two most telling grounds."""
    grounds = " ".join(islice(_grounds(field, evidence, column), 2))
    return grounds or "Little ties it to the concept, but no better candidate is left."


def _grounds(field: SimilarityFeatures, evidence: Verdicts, column: int) -> Iterator[str]:
    problem = field.similarities.problem
    code, accepted = problem.codes[column], list(evidence.accepted)
    text = text_of(problem, code)
    linked = problem.columns_of(problem.counterparts.get(code, ()))
    if source := next((problem.codes[c] for c in linked if c in accepted), None):
        yield f"The GEMs link it to {source}."
    if in_title := _shared(text, evidence.title):
        yield f"Its name has “{in_title}”, like the concept's."
    ties = field.ties(column)[:, accepted]
    said: set[int | str] = set()
    for tie, least, wording in _GROUNDS:
        if not accepted or ties[tie].max() < least:
            continue
        nearest = problem.codes[accepted[np.argmax(ties[tie])]]
        shared = _shared(text, text_of(problem, nearest), whole=True)
        repeats = (
            (tie in (WORDS, LETTERS) and (in_title or WORDS in said))
            or (tie in (BLOCK, NEARBY) and said & {CATEGORY, BLOCK})
            or (tie == SETTING and CONTEXT in said)
        )
        if not repeats and (shared or tie != WORDS):
            named = "that code" if nearest in said else _quoted(text_of(problem, nearest), nearest)
            said |= {tie, nearest}
            yield wording.format(named, shared=shared)


def _shared(text: str, other: str, *, whole: bool = False) -> str:
    """The first few words of the text that the other has too, whole or by their stems."""
    both = set(stems(text)) & set(stems(other))
    found = (w for w in words(text) if stem_of(w) in both and (not whole or w in words(other)))
    return " ".join(islice(dict.fromkeys(found), 4))


def _quoted(name: str, code: str) -> str:
    if len(name) > LONGEST_NAME:
        name = f"{name[:LONGEST_NAME].rpartition(' ')[0].rstrip(',')}…"
    return f"“{name}”" if name else code
