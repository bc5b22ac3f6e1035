"""The ways in which two codes can be alike. Rows are computed on demand, never a whole matrix."""

import re
from dataclasses import dataclass

import numpy as np

from phenotype_lib.codes import SYSTEMS, system_of
from phenotype_lib.curation.company import Company
from phenotype_lib.curation.families import Families
from phenotype_lib.curation.loading import DESCRIBED_COUNTERPARTS
from phenotype_lib.curation.problem import Array, Problem
from phenotype_lib.curation.tokens import TokenSpace, letters, stems

KINDS = (
    "jaccard",  # recorded for the same patients
    "context",  # recorded beside the same other codes
    "parent",
    "category",
    "lineage",  # ancestors in common, in either ICD era
    "nearby",  # numbered alike
    "words",
    "letters",
    "gloss",  # words in common, with those of their headings and GEM counterparts
)
JACCARD, CONTEXT, PARENT, CATEGORY, LINEAGE, NEARBY, WORDS, LETTERS, GLOSS = range(len(KINDS))


@dataclass(frozen=True, eq=False)
class Similarities:
    """Made from the training patients' codes and the vocabulary, and never from a label."""

    problem: Problem
    company: Company
    families: Families
    lineage: TokenSpace
    words: TokenSpace
    letters: TokenSpace
    gloss: TokenSpace

    @classmethod
    def of(cls, problem: Problem) -> "Similarities":
        texts = [_text(problem, code) for code in problem.codes]
        relatives = [_relatives(problem, code) for code in problem.codes]
        named = {node: stems(name) for node, name in problem.names.items()}
        own = [stems(text) for text in texts]
        return cls(
            problem,
            Company(problem),
            Families(problem),
            lineage=TokenSpace(relatives),
            words=TokenSpace(own),
            letters=TokenSpace(map(letters, texts)),
            gloss=TokenSpace(
                [*first, *(stem for node in nodes for stem in named.get(node, ()))]
                for first, nodes in zip(own, relatives, strict=True)
            ),
        )

    def jaccard(self, column: int) -> Array:
        return self.company.jaccard(column)

    def rows(self, column: int) -> Array:
        """KINDS × codes: how alike each code is to this one, from 0 to 1."""
        families = self.families
        rows = [
            self.company.jaccard(column),
            self.company.context(column),
            families.parent == families.parent[column],
            families.category == families.category[column],
            self.lineage.like(column),
            families.nearby(column),
            self.words.like(column),
            self.letters.like(column),
            self.gloss.like(column),
        ]
        return np.array(rows, np.float32).clip(max=1)

    def to_title(self, title: str) -> Array:
        """Words, letters and gloss × codes: how alike each code is to a concept's name."""
        found = stems(title)
        spaces = (self.words, found), (self.letters, letters(title)), (self.gloss, found)
        return np.array([space.like_tokens(tokens) for space, tokens in spaces])


def _text(problem: Problem, code: str) -> str:
    """A local code such as `word:crispy` or `LAB:serum_sodium` is its own name."""
    text = code.partition(":")[2]
    is_wordy = system_of(code) not in SYSTEMS and re.search(r"[^\W\d_]{3}", text)
    return problem.names.get(code) or (text if is_wordy else "")


def _relatives(problem: Problem, code: str) -> list[str]:
    if code not in problem.parents:
        return []
    own = [code, *problem.counterparts.get(code, ())[:DESCRIBED_COUNTERPARTS]]
    return [node for each in own for node in (each, *problem.ancestors(each))]
