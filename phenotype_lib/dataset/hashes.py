"""A hash of text that is the same on every machine and in every version."""

import hashlib

import numpy as np
import polars as pl
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]
_WORD = 8


def mix(values: Hashes) -> Hashes:
    """The finaliser of SplitMix64, in place."""
    values ^= values >> np.uint64(30)
    values *= np.uint64(0xBF58476D1CE4E5B9)
    values ^= values >> np.uint64(27)
    values *= np.uint64(0x94D049BB133111EB)
    values ^= values >> np.uint64(31)
    return values


def stable_hash(texts: pl.Series, salt: str) -> Hashes:
    """One 64-bit hash for each text. Hashes under different salts are unrelated.

    The state starts as the mixed sum of the salt and the length in bytes. Each eight bytes of
    UTF-8, little-endian and padded with zeros, are XORed into it, and it is mixed again.
    """
    if texts.is_empty():
        return np.empty(0, np.uint64)
    texts = texts.cast(pl.String)
    lengths = texts.str.len_bytes().to_numpy().astype(np.uint64)
    seed = int.from_bytes(hashlib.sha256(salt.encode()).digest()[:_WORD], "little")
    joined = (texts.str.join("") + "\0" * _WORD).cast(pl.Binary).item()
    # A view in which a word starts at every byte.
    words = np.ndarray(len(joined) - _WORD + 1, "<u8", joined, strides=(1,))
    starts = (np.cumsum(lengths) - lengths).view(np.int64)
    hashes = mix(lengths + np.uint64(seed))
    rows: slice | NDArray[np.intp] = slice(None)
    while True:
        unused = (np.uint64(_WORD) - np.minimum(lengths, np.uint64(_WORD))) << np.uint64(3)
        hashes[rows] = mix(hashes[rows] ^ ((words[starts] << unused) >> unused))
        longer = lengths > _WORD
        if not longer.any():
            return hashes
        if not longer.all():
            rows = np.arange(len(hashes))[rows][longer]
            starts, lengths = starts[longer], lengths[longer]
        starts, lengths = starts + _WORD, lengths - np.uint64(_WORD)


def shard_of(patient_ids: pl.Series, shards: int) -> NDArray[np.uint16]:
    if shards == 1:
        return np.zeros(len(patient_ids), np.uint16)
    return (stable_hash(patient_ids, "shard") % np.uint64(shards)).astype(np.uint16)
