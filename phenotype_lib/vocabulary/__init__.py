"""Names, hierarchy and maps of codes. Importing this package loads Polars."""

from phenotype_lib.vocabulary.hierarchy import is_group
from phenotype_lib.vocabulary.search import Searcher
from phenotype_lib.vocabulary.vocabulary import Vocabulary, load_vocabulary

__all__ = ["Searcher", "Vocabulary", "is_group", "load_vocabulary"]
