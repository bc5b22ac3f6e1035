"""Says why a code is proposed, in a clinician's terms and with no count."""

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
_OF_PATIENTS = [ASSOCIATION, CONTEXT, SETTING]
"""Said only of codes that reach `min_patients`."""
# The most informative first: a kind of similarity, how strong it must be, and its wording.
_REASONS = (
    (CATEGORY, 1.0, "It is in the same family as {}."),
    (WORDS, 0.25, "Its name shares “{shared}” with {}."),
    (ASSOCIATION, 0.4, "It is often recorded for the same patients as {}."),
    (BLOCK, 0.5, "It is in the same section of the classification as {}."),
    (LETTERS, 0.3, "Its name resembles {}."),
    (NEARBY, 0.5, "Its code is close to that of {}."),
    (CONTEXT, 0.2, "It is recorded beside much the same codes as {}."),
    (SETTING, 0.5, "It is recorded for similar kinds of patient as {}."),
)


def reason_for(features: SimilarityFeatures, verdicts: Verdicts, column: int) -> str:
    """The two most informative reasons."""
    reasons = " ".join(islice(_reasons(features, verdicts, column), 2))
    return reasons or "Little ties it to the concept, but no better candidate is left."


def _reasons(features: SimilarityFeatures, verdicts: Verdicts, column: int) -> Iterator[str]:
    data = features.similarities.data
    code, accepted = data.codes[column], list(verdicts.accepted)
    text = text_of(data, code)
    linked = data.columns_of(data.counterparts.get(code, ()))
    if source := next((data.codes[c] for c in linked if c in accepted), None):
        yield f"The GEMs link it to {source}."
    if in_title := _shared(text, verdicts.title):
        yield f"Its name has “{in_title}”, like the concept's."
    alike = features.alike(column)[:, accepted]
    alike[_OF_PATIENTS] *= data.proposable[accepted] & data.proposable[column]
    said: set[int | str] = set()
    for kind, least, wording in _REASONS:
        if not accepted or alike[kind].max() < least:
            continue
        nearest = data.codes[accepted[np.argmax(alike[kind])]]
        shared = _shared(text, text_of(data, nearest), whole=True)
        repeats = (
            (kind in (WORDS, LETTERS) and (in_title or WORDS in said))
            or (kind in (BLOCK, NEARBY) and said & {CATEGORY, BLOCK})
            or (kind == SETTING and CONTEXT in said)
        )
        if not repeats and (shared or kind != WORDS):
            named = "that code" if nearest in said else _quoted(text_of(data, nearest), nearest)
            said |= {kind, nearest}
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
