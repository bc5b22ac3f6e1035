"""The hierarchy as arrays, so that nothing walks a whole vocabulary code by code."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

DEEPEST = 20
"""Steps up from a code. A table of parents may go round in a circle."""


class CodeTree:
    def __init__(self, codes: Sequence[str], parents: Mapping[str, str]) -> None:
        self.nodes = list(dict.fromkeys([*codes, *parents, *parents.values()]))
        """The codes, each at its column, and then the other nodes."""
        self.places = {node: place for place, node in enumerate(self.nodes)}
        self.codes = len(codes)
        self.parent = np.full(len(self.nodes), -1, np.int32)
        self.parent[self.places_of(list(parents))] = self.places_of(list(parents.values()))

    def places_of(self, nodes: Sequence[str]) -> NDArray[np.int32]:
        return np.fromiter(map(self.places.__getitem__, nodes), np.int32, len(nodes))

    def lines(self, places: NDArray[np.int32]) -> sparse.csr_array:
        """Those places × nodes: 1 for the node itself and for each of its ancestors."""
        rows, nodes = [np.arange(len(places), dtype=np.int32)], [places]
        while len(nodes[-1]) and len(nodes) <= DEEPEST:
            above = self.parent[nodes[-1]]
            rows.append(rows[-1][above >= 0])
            nodes.append(above[above >= 0])
        cells = np.concatenate(rows), np.concatenate(nodes)
        ones = np.ones(len(cells[0]), np.float32)
        return sparse.csr_array((ones, cells), (len(places), len(self.nodes))).sign()

    @cached_property
    def below(self) -> sparse.csc_array:
        """Codes × nodes: `values @ below` sums a value of the codes over every subtree."""
        return self.lines(np.arange(self.codes, dtype=np.int32)).tocsc()

    @cached_property
    def sizes(self) -> NDArray[np.int32]:
        """How many codes lie at or below each node."""
        return np.diff(self.below.indptr)

    def columns_under(self, node: str) -> NDArray[np.int32]:
        """The codes at or below a node, by column."""
        if (place := self.places.get(node)) is None:
            return np.zeros(0, np.int32)
        return self.below.indices[self.below.indptr[place] : self.below.indptr[place + 1]]

    def size(self, node: str) -> int:
        return len(self.columns_under(node))
