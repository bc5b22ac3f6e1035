"""The ways in which two codes can be alike. Rows are computed on demand, never a whole matrix."""

import re
from dataclasses import dataclass

import numpy as np

from phenotype_lib.code_similarity.cooccurrence import Cooccurrence
from phenotype_lib.code_similarity.curation_data import Array, CurationData
from phenotype_lib.code_similarity.families import Families
from phenotype_lib.code_similarity.loading import DESCRIBED_COUNTERPARTS
from phenotype_lib.code_similarity.tokens import TokenSpace, letters, stems
from phenotype_lib.core.codes import SYSTEMS, system_of
from phenotype_lib.vocabulary.hierarchy import is_group

KINDS = (
    "jaccard",  # recorded for the same patients
    "context",  # recorded beside the same other codes
    "parent",
    "category",
    "block",  # headings between category and chapter, in either ICD era
    "chapter",
    "lineage",  # ancestors in common, in either ICD era
    "nearby",  # numbered alike
    "words",
    "letters",
    "gloss",  # words in common, with those of their headings and GEM counterparts
)
JACCARD, CONTEXT, PARENT, CATEGORY, BLOCK, CHAPTER, LINEAGE, NEARBY, WORDS, LETTERS, GLOSS = range(
    len(KINDS)
)


@dataclass(frozen=True, eq=False)
class Similarities:
    """Made from the training patients' codes and the vocabulary, and never from a label."""

    data: CurationData
    cooccurrence: Cooccurrence
    families: Families
    blocks: TokenSpace
    chapters: TokenSpace
    lineage: TokenSpace
    words: TokenSpace
    letters: TokenSpace
    gloss: TokenSpace

    @classmethod
    def of(cls, data: CurationData) -> "Similarities":
        texts = [text_of(data, code) for code in data.codes]
        relatives = [_relatives(data, code) for code in data.codes]
        named = {node: stems(name) for node, name in data.names.items()}
        own = [stems(text) for text in texts]
        parents = data.parents
        return cls(
            data,
            Cooccurrence(data),
            Families(data),
            blocks=TokenSpace(
                [n for n in nodes if is_group(n) and n in parents] for nodes in relatives
            ),
            chapters=TokenSpace([n for n in nodes if n not in parents] for nodes in relatives),
            lineage=TokenSpace(relatives),
            words=TokenSpace(own),
            letters=TokenSpace(map(letters, texts)),
            gloss=TokenSpace(
                [*first, *(stem for node in nodes for stem in named.get(node, ()))]
                for first, nodes in zip(own, relatives, strict=True)
            ),
        )

    def jaccard(self, column: int) -> Array:
        return self.cooccurrence.overlap(column)[0]

    def rows(self, column: int) -> Array:
        """KINDS × codes: how alike each code is to this one, from 0 to 1."""
        return self.compare(column)[0]

    def compare(self, column: int) -> tuple[Array, Array]:
        """The `rows`, and the patients whom each code has in common with this one."""
        families, (jaccard, both) = self.families, self.cooccurrence.overlap(column)
        rows = [
            jaccard,
            self.cooccurrence.context(column),
            families.parent == families.parent[column],
            families.category == families.category[column],
            self.blocks.like(column),
            self.chapters.like(column),
            self.lineage.like(column),
            families.nearby(column),
            self.words.like(column),
            self.letters.like(column),
            self.gloss.like(column),
        ]
        return np.array(rows, np.float32).clip(max=1), both

    def to_title(self, title: str) -> Array:
        """Words, letters and gloss × codes: how alike each code is to a concept's name."""
        found = stems(title)
        spaces = (self.words, found), (self.letters, letters(title)), (self.gloss, found)
        return np.array([space.like_tokens(tokens) for space, tokens in spaces])


def text_of(data: CurationData, code: str) -> str:
    """A local code such as `word:crispy` or `LAB:serum_sodium` is its own name."""
    text = code.partition(":")[2]
    is_wordy = system_of(code) not in SYSTEMS and re.search(r"[^\W\d_]{3}", text)
    return data.names.get(code) or (text if is_wordy else "")


def _relatives(data: CurationData, code: str) -> list[str]:
    if code not in data.parents:
        return []
    own = [code, *data.counterparts.get(code, ())[:DESCRIBED_COUNTERPARTS]]
    return [node for each in own for node in (each, *data.ancestors(each))]
