"""The ways in which two codes can be alike. Rows are computed on demand, never a whole matrix."""

import re
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse

from phenotype_lib.code_similarity.commonness import expected_patients
from phenotype_lib.code_similarity.cooccurrence import Cooccurrence, Overlaps
from phenotype_lib.code_similarity.curation_data import Array, CurationData
from phenotype_lib.code_similarity.families import Families
from phenotype_lib.code_similarity.loading import DESCRIBED_COUNTERPARTS
from phenotype_lib.code_similarity.placement import Placement
from phenotype_lib.code_similarity.tokens import Lexicon, TokenSpace, Wording, letters, stems
from phenotype_lib.core.codes import SYSTEMS, system_of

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
    """Made from the vocabulary and from patients' codes, and never from a label, a validation
    patient or a test patient."""

    data: CurationData
    cooccurrence: Cooccurrence
    families: Families
    placement: Placement
    commonness: Array
    """Each code's expected patients at another site, among as many as `cooccurrence` has."""
    blocks: TokenSpace
    chapters: TokenSpace
    lineage: TokenSpace
    words: TokenSpace
    letters: TokenSpace
    gloss: TokenSpace
    lexicons: tuple[Lexicon, Lexicon]
    """Of stems, and of runs of letters."""

    @classmethod
    def of(cls, data: CurationData) -> "Similarities":
        with ThreadPoolExecutor(1) as beside:
            return cls._of(data, beside.submit(Cooccurrence, data))

    @classmethod
    def _of(cls, data: CurationData, counting: Future[Cooccurrence]) -> "Similarities":
        tree, size = data.tree, len(data.codes)
        texts = [data.names.get(node) or text_of(data, node) for node in tree.nodes]
        wording, placement = Wording(texts), Placement.of(data)
        own, counterparts = wording.words[:size], _counterparts(data)
        itself = sparse.eye_array(*counterparts.shape, dtype=np.float32, format="csr")
        placed = _only(placement.in_hierarchy) @ (itself + counterparts)
        lines = tree.lines(np.arange(len(tree.nodes), dtype=np.int32))
        is_root, stems_of = tree.parent < 0, wording.stems.of_words
        cooccurrence = counting.result()
        patients = np.pad(cooccurrence.patients, (0, data.absent))
        return cls(
            data,
            cooccurrence,
            Families(data),
            placement,
            expected_patients(data, placement, patients, texts[:size], own, counterparts),
            blocks=TokenSpace(placed, lines @ _only(placement.is_group & ~is_root)),
            chapters=TokenSpace(placed, lines @ _only(is_root)),
            lineage=TokenSpace(placed, lines),
            words=TokenSpace(own, stems_of),
            letters=TokenSpace(own, wording.letters.of_words),
            gloss=TokenSpace(itself + placed, lines @ (wording.words @ stems_of)),
            lexicons=(wording.stems, wording.letters),
        )

    @cached_property
    def training(self) -> Overlaps:
        """In the cohort's training part alone, as the paper has it."""
        return self.cooccurrence if self.data.context is None else Overlaps.of_training(self.data)

    def jaccard(self, column: int) -> Array:
        return np.pad(self.training.overlap(column)[0], (0, self.data.absent))

    def rows(self, column: int) -> Array:
        """KINDS × codes: how alike each code is to this one, from 0 to 1."""
        rows = np.zeros((len(KINDS), len(self.data.codes)), np.float32)
        self.compare(column, rows)
        return rows

    def compare(self, column: int, rows: Array) -> Array:
        """Fills in the `rows`. Gives the patients whom each of the dataset's codes has in common
        with this one."""
        placement, recorded = self.placement, self.data.recorded
        rows[JACCARD, :recorded], both = self.cooccurrence.overlap(column)
        if column < recorded:
            rows[CONTEXT, :recorded] = self.cooccurrence.context(column)
        rows[PARENT] = placement.parent == placement.parent[column]
        rows[CATEGORY] = placement.category == placement.category[column]
        rows[NEARBY] = placement.nearby(column)
        spaces = self.blocks, self.chapters, self.lineage, self.words, self.letters, self.gloss
        for kind, space in zip(
            (BLOCK, CHAPTER, LINEAGE, WORDS, LETTERS, GLOSS), spaces, strict=True
        ):
            np.minimum(space.like(column), 1, out=rows[kind])
        return both

    def to_title(self, title: str) -> Array:
        """Words, letters and gloss × codes: how alike each code is to a concept's name."""
        found, runs = self.lexicons[0].ids(stems(title)), self.lexicons[1].ids(letters(title))
        spaces = (self.words, found), (self.letters, runs), (self.gloss, found)
        return np.array([space.like_tokens(tokens) for space, tokens in spaces])


def text_of(data: CurationData, code: str) -> str:
    """A local code such as `word:crispy` or `LAB:serum_sodium` is its own name."""
    text = code.partition(":")[2]
    is_wordy = system_of(code) not in SYSTEMS and re.search(r"[^\W\d_]{3}", text)
    return data.names.get(code) or (text if is_wordy else "")


def _counterparts(data: CurationData) -> sparse.csr_array:
    """Codes × the tree's nodes: the first few that the GEMs link each code to."""
    linked = [data.counterparts.get(code, ())[:DESCRIBED_COUNTERPARTS] for code in data.codes]
    places = data.tree.places
    nodes = np.array([places.get(code, -1) for code in chain.from_iterable(linked)], np.int32)
    rows = np.repeat(np.arange(len(linked), dtype=np.int32), list(map(len, linked)))
    cells = rows[nodes >= 0], nodes[nodes >= 0]
    return sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), (len(linked), len(places)))


def _only(kept: Array) -> sparse.csr_array:
    """Multiplying by it empties the other rows or columns."""
    return sparse.diags_array(kept.astype(np.float32), format="csr")
