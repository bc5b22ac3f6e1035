"""Compares codes by the tokens that describe them: words, letters or ancestors."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from phenotype_lib.code_similarity.curation_data import Array

STEM = 6
_FILLER = frozenset(
    "a an and as at by classified due elsewhere for from in mention nec nos not of on or other "  # noqa: SIM905
    "specified the to unspecified with".split()
)
_DENIAL = re.compile(r"(?i)\b(?:without|w/o|except|excluding|not stated as)\b")


class TokenSpace:
    """The cosine of TF-IDF vectors, in which a token counts once."""

    def __init__(self, documents: Iterable[Iterable[str]]) -> None:
        self.ids: dict[str, int] = {}
        ids = [
            [self.ids.setdefault(token, len(self.ids)) for token in dict.fromkeys(tokens)]
            for tokens in documents
        ]
        rows = np.repeat(np.arange(len(ids)), [len(row) for row in ids])
        tokens = np.fromiter((token for row in ids for token in row), np.int32, len(rows))
        self.rarity = np.log((len(ids) + 1) / np.bincount(tokens, minlength=len(self.ids)))
        weights = self.rarity[tokens]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        shape = len(ids), len(self.ids)
        self.by_code = sparse.csr_array((weights.astype(np.float32), (rows, tokens)), shape)
        self.by_token = self.by_code.tocsc()

    def like(self, column: int) -> Array:
        """Every code's similarity to one."""
        run = slice(*self.by_code.indptr[column : column + 2])
        return self._scores(self.by_code.indices[run], self.by_code.data[run])

    def like_tokens(self, tokens: Iterable[str]) -> Array:
        ids = np.array(sorted({self.ids[token] for token in tokens if token in self.ids}), int)
        weights = self.rarity[ids]
        return self._scores(ids, weights / (np.linalg.norm(weights) or 1))

    def _scores(self, tokens: Array, weights: Array) -> Array:
        index = self.by_token
        starts, sizes = index.indptr[tokens], index.indptr[tokens + 1] - index.indptr[tokens]
        cells = np.repeat(starts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
        products = index.data[cells] * np.repeat(weights, sizes)
        return np.bincount(index.indices[cells], products, index.shape[0]).astype(np.float32)


def words(text: str) -> list[str]:
    plain = re.sub(r"[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text.lower()))
    return [word for word in re.findall(r"[^\W_]+", plain) if word not in _FILLER]


def stem_of(word: str) -> str:
    return word.removesuffix("s")[:STEM]


def stems(text: str) -> list[str]:
    """
    >>> stems("Other depressive disorders"), stems("Depression")
    (['depres', 'disord'], ['depres'])
    >>> stems("Hypertensive, without heart failure, with kidney disease")
    ['hypert', '-heart', '-failur', 'kidney', 'diseas']
    """
    found = []
    for clause in re.split(r"(?i)[,;()\[\]]|\bwith\b", text):
        for n, part in enumerate(_DENIAL.split(clause, maxsplit=1)):
            found += ["-" * n + stem_of(word) for word in words(part)]
    return found


def letters(text: str) -> list[str]:
    """Runs of four letters, which find what lorazepam shares with diazepam."""
    padded = [f" {word} " for word in words(text)]
    return [word[n : n + 4] for word in padded for n in range(len(word) - 3)]
