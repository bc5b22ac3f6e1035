"""Finds codes by name or by code, quickly enough to run on every keystroke."""

import re
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.vocabulary.bundled import inclusion_terms
from phenotype_lib.vocabulary.drug_names import drug_names
from phenotype_lib.vocabulary.search_words import EDGE, Wording, meanings, other_drug_names

MAX_QUERY = 200
_ONE_SLIP, _TWO_SLIPS = 5, 9  # the shortest words that may have them
_NAME, _TERMS = pl.col("words"), pl.col("terms")


class Searcher:
    """Searches a frame of `code` and `name`.

    Equally good matches keep the frame's order, such as the commonest first. In a frame that is
    not `ranked`, the shortest name comes first, since it is the most general.
    """

    def __init__(self, codes: pl.DataFrame, *, ranked: bool = True) -> None:
        self._ranked = ranked
        names = codes["name"].cast(pl.String)
        if names.has_nulls():
            names = names.fill_null(codes["code"].str.replace(r"^[^:]*:", ""))
        rows = codes.select("code", "name", words=_folded(names)).with_row_index("place")
        terms = inclusion_terms()
        terms = terms.with_columns(_folded(terms["terms"].list.join("; ")))
        self._rows = rows.join(terms, on="code", how="left").with_columns(_TERMS.fill_null(""))

    def search(self, text: str, limit: int = 20) -> pl.DataFrame:
        """`code` and `name` of the best matches. Words may be unfinished and in any order."""
        if len(text) > MAX_QUERY:
            raise PhenoloopError(f"Search for at most {MAX_QUERY} characters.")
        typed = text.strip().removesuffix("*")
        words = re.findall(r"\w+", _folded(pl.Series([typed])).item())
        if not words:
            return self._rows.select("code", "name").clear()
        found = self._matches(typed, words, limit)
        if found.is_empty() and (mended := list(map(self._mended, words))) != words:
            return self._matches(" ".join(mended), mended, limit)
        return found

    def _matches(self, typed: str, words: Sequence[str], limit: int) -> pl.DataFrame:
        code, start, phrase = pl.col("code"), _code_start(typed), " ".join(words)
        begun = code.str.contains(start)
        # A word with a known meaning is no beginning of others: MI is not migraine.
        as_meant = [
            [(EDGE + word + EDGE,), *long] if (long := meanings(word)) else [(EDGE + word,)]
            for word in words
        ]
        whole = meanings(phrase) if len(words) > 1 else []
        meant = pl.all_horizontal(_says(_NAME, each) for each in as_meant) | _says(_NAME, whole)
        widely = [[*each, *other_drug_names(w)] for w, each in zip(words, as_meant, strict=True)]
        in_other_words = pl.all_horizontal(_says(_NAME, e) | _says(_TERMS, e) for e in widely)
        within = pl.all_horizontal(_NAME.str.contains(word, literal=True) for word in words)
        at_starts = _says(_NAME, [tuple(EDGE + word for word in words)])
        exact = [code.str.contains(f"{start}$"), _folded(pl.Series([typed])).item() == _NAME]
        merits = [*exact, begun, meant, in_other_words, at_starts]
        general_first = [pl.when(~begun).then(_NAME.str.len_bytes()).otherwise(0), code]
        order = [~merit for merit in merits] + (["place"] if self._ranked else general_first)
        matches = self._rows.lazy().filter(begun | within | in_other_words | _says(_NAME, whole))
        return matches.sort(order).head(limit).select("code", "name").collect()

    def _mended(self, word: str) -> str:
        """The nearest known word to one that no name holds."""
        from rapidfuzz import distance, process

        if len(word) < _ONE_SLIP or not word.isalpha() or self._matches(word, [word], 1).height:
            return word
        slips = 1 if len(word) < _TWO_SLIPS else 2
        best = process.extractOne(
            word, self._known_words, scorer=distance.OSA.distance, score_cutoff=slips
        )
        return best[0] if best else word

    @cached_property
    def _known_words(self) -> list[str]:
        """The commonest first, which wins a tie; then the names of drugs."""
        texts = pl.concat([self._rows["words"], self._rows["terms"]])
        counts = texts.str.extract_all("[a-z]{4,}").explode().drop_nulls().value_counts()
        ranked = counts.sort("count", "words", descending=[True, False])["words"]
        return [*ranked, *drug_names()["name"]]


def _says(text: pl.Expr, wordings: Sequence[Wording]) -> pl.Expr:
    each = (pl.all_horizontal(map(text.str.contains, wording)) for wording in wordings)
    return pl.any_horizontal(pl.lit(False), *each)


def _code_start(typed: str) -> str:
    """A regex for the codes that begin with what was typed, with or without their system."""
    system, colon, code = typed.partition(":") if ":" in typed else ("", "", typed)
    # A typed dot must be in the right place: 11.7 is not 01.17, and 25.0 is not 250.
    own = ("" if "." in code else r"\.?").join(map(pl.escape_regex, code))
    return f"(?i)^{pl.escape_regex(system) if colon else '[^:]*'}:{own}"


def _folded(names: pl.Series) -> pl.Series:
    """Lower case without accents or apostrophes, so that menieres finds Ménière's."""
    lower = names.str.to_lowercase()
    places = lower.str.contains(r"[^ -&(-~]").arg_true()
    plain = lower[places].str.normalize("NFKD").str.replace_all(r"[\p{M}'’]", "")
    return lower.scatter(places, plain)
