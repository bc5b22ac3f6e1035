"""Compares codes by the tokens that describe them: words, letters or ancestors."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from scipy import sparse

from phenotype_lib.code_similarity.curation_data import Array

STEM = 6
_FILLER = frozenset(
    "a an and as at by classified due elsewhere for from in mention nec nos not of on or other "  # noqa: SIM905
    "specified the to unspecified with".split()
)
_DENIALS = ("without", "w/o", "except", "excluding", "not stated as")
_CLAUSE_ENDS = (*",;()[]", "with")
_PIECE = r"\bnot stated as\b|\bw/o\b|[,;()\[\]]|[\w\u0300-\u036f'’]+"


class TokenSpace:
    """The cosine of TF-IDF vectors, in which a token counts once."""

    def __init__(self, parts: sparse.csr_array, tokens: sparse.csr_array) -> None:
        """A code has the tokens of all its parts: codes × parts, and parts × tokens."""
        self._parts, self._tokens = parts, tokens
        index = self._by_token = tokens.T.tocsr() @ parts.T.tocsr()
        holders = np.diff(index.indptr)
        self.rarity = np.log((parts.shape[0] + 1) / holders.clip(min=1), dtype=np.float32)
        self.rarity[holders == 0] = 0
        index.data[:] = 1
        self._lengths = np.sqrt(self.rarity**2 @ index).clip(min=1e-6)

    def like(self, column: int) -> Array:
        """Every code's similarity to one."""
        parts = self._parts.indices[slice(*self._parts.indptr[column : column + 2])]
        return self.like_tokens(self._tokens[parts].indices)

    def like_tokens(self, tokens: Array) -> Array:
        tokens = np.unique(tokens)
        weights = self.rarity[tokens] ** 2
        scale = np.sqrt(weights.sum()) or 1
        return (weights / scale) @ self._by_token[tokens] / self._lengths


class Wording:
    """The words of many texts, read at once, and the tokens that each word gives."""

    def __init__(self, texts: Sequence[str]) -> None:
        row, piece, denied, pieces = _pieces(texts)
        self.words = sparse.csr_array(
            (np.ones(len(row), np.float32), (row, piece + len(pieces) * denied)),
            (len(texts), 2 * len(pieces)),
        )
        """Texts × words, each as stated and as denied."""
        stated = [list(map(stem_of, words(piece))) for piece in pieces]
        self.stems = Lexicon([*stated, *([f"-{stem}" for stem in each] for each in stated)])
        self.letters = Lexicon([letters(piece) for piece in pieces] * 2)


class Lexicon:
    """Numbers the tokens of some words."""

    def __init__(self, words: Iterable[Iterable[str]]) -> None:
        self._ids: dict[str, int] = {}
        ids = [[self._ids.setdefault(t, len(self._ids)) for t in tokens] for tokens in words]
        flat = np.array([token for row in ids for token in row], np.int32)
        starts = np.cumsum([0, *map(len, ids)], dtype=np.int32)
        self.of_words = sparse.csr_array(
            (np.ones(len(flat), np.float32), flat, starts), (len(ids), len(self._ids))
        )

    def ids(self, tokens: Iterable[str]) -> Array:
        return np.array([self._ids[token] for token in tokens if token in self._ids], np.int32)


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
    found, sign = [], ""
    for piece in re.findall(_PIECE, text.lower()):
        if piece in _DENIALS or piece in _CLAUSE_ENDS:
            sign = "-" * (piece in _DENIALS)
        else:
            found += [sign + stem_of(word) for word in words(piece)]
    return found


def letters(text: str) -> list[str]:
    """Runs of four letters, which find what lorazepam shares with diazepam."""
    padded = [f" {word} " for word in words(text)]
    return [word[n : n + 4] for word in padded for n in range(len(word) - 3)]


def _pieces(texts: Sequence[str]) -> tuple[Array, Array, Array, list[str]]:
    """Word by word: its text, its place among the distinct words, and whether its clause denies
    it. Then the distinct words."""
    found = (pl.Series(texts, dtype=pl.String).str.to_lowercase() + ",").str.extract_all(_PIECE)
    row = np.repeat(np.arange(len(texts), dtype=np.int32), found.list.len().to_numpy())
    flat = found.explode().drop_nulls()
    distinct = flat.unique(maintain_order=True)
    piece = flat.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int32)
    denies = distinct.is_in(_DENIALS).to_numpy()[piece]
    is_mark = denies | distinct.is_in(_CLAUSE_ENDS).to_numpy()[piece]
    last_mark = np.maximum.accumulate(np.arange(len(piece)) * is_mark)
    return row[~is_mark], piece[~is_mark], denies[last_mark][~is_mark], distinct.to_list()
