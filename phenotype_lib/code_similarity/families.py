"""The groups of codes that one question can cover: categories, blocks, ingredients, classes."""

import numpy as np

from phenotype_lib.code_similarity.curation_data import Array, CurationData
from phenotype_lib.vocabulary.hierarchy import is_group

LARGEST_FAMILY = 3000
INGREDIENT = "ingredient:"


class Families:
    def __init__(self, data: CurationData) -> None:
        self.data, tree = data, data.tree
        places = np.flatnonzero((tree.sizes > 1) & (tree.sizes <= LARGEST_FAMILY)).tolist()
        places = [p for p in places if tree.parent[p] >= 0 or not is_group(tree.nodes[p])]
        self.nodes = [tree.nodes[place] for place in places]
        """A chapter is never one."""
        self.numbers = {node: number for number, node in enumerate(self.nodes)}
        self.below = tree.below[:, places].T
        """Families × codes."""
        self.is_ingredient = np.array([node.startswith(INGREDIENT) for node in self.nodes], bool)

    def above(self, code: str) -> list[int]:
        """The families that a code or a heading lies in, the narrowest first."""
        nodes = [code, *self.data.ancestors(code)]
        return [self.numbers[node] for node in nodes if node in self.numbers]

    def members(self, family: int) -> Array:
        return self.data.tree.columns_under(self.nodes[family])
