"""Finds codes by name or by code, quickly enough to run on every keystroke."""

import re

import polars as pl

from phenotype_lib.core.errors import PhenoloopError

MAX_QUERY = 200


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
        self._rows = codes.select("code", "name", words=_folded(names)).with_row_index("place")

    def search(self, text: str, limit: int = 20) -> pl.DataFrame:
        """`code` and `name` of the best matches. Words may be unfinished and in any order."""
        if len(text) > MAX_QUERY:
            raise PhenoloopError(f"Search for at most {MAX_QUERY} characters.")
        typed = text.strip().removesuffix("*")
        phrase = _folded(pl.Series([typed])).item()
        words = re.findall(r"\w+", phrase)
        if not words:
            return self._rows.select("code", "name").clear()
        code, name, start = pl.col("code"), pl.col("words"), _code_start(typed)
        begun = code.str.contains(start)
        within = pl.all_horizontal(name.str.contains(word, literal=True) for word in words)
        at_starts = pl.all_horizontal(name.str.contains(rf"(?-u:\b){word}") for word in words)
        merits = [code.str.contains(f"{start}$"), name == phrase, begun, at_starts]
        general_first = [pl.when(~begun).then(name.str.len_bytes()).otherwise(0), code]
        order = [~merit for merit in merits] + (["place"] if self._ranked else general_first)
        matches = self._rows.lazy().filter(begun | within)
        return matches.sort(order).head(limit).select("code", "name").collect()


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
