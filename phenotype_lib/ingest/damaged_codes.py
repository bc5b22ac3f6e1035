"""Finds ICD codes that look sound, but stand for another. Only the rest of their file can tell.

`42` for 042 is no code, and is rejected on sight. But `389` for 0389 (septicemia) is hearing
loss, `250` for 250.00 is a heading, and so is `E860` (dehydration) when it is marked as ICD-9.
"""

from collections.abc import Callable, Collection, Iterable, Mapping

import polars as pl

from phenotype_lib.core.codes import CodeError, canonical
from phenotype_lib.core.codes.systems import DAMAGED, OTHER_VERSION, other_version_fault
from phenotype_lib.vocabulary import Vocabulary

_PROOF = 2  # distinct damaged codes; one may be a typing error
_HEADINGS_PROOF = 3  # distinct headings that a final zero would complete
_ZERO_DUE = 60  # distinct diagnoses with two decimals, of which about one in six ends in a zero
_TEXT, _FILE = pl.col("text"), pl.col("files")
_IS_VALID = pl.col("code").is_not_null()
_FOUND = pl.Schema({"files": pl.UInt32, "system": pl.String, "text": pl.String, "sure": pl.Boolean})


class Damage:
    """Judges each file alone. `codes` has the `files` of each spelling.

    The `numeric` files store codes as numbers, which is proof enough of lost zeros.
    """

    def __init__(
        self, codes: pl.DataFrame, vocabulary: Vocabulary, numeric: Collection[int]
    ) -> None:
        self.codes, self.vocabulary, self.numeric = codes, vocabulary, list(numeric)
        self.lost = pl.concat(map(self._without_zeros, ("ICD9CM", "ICD9Proc")))
        misfiled = pl.concat(map(self._of_other_version, ("ICD9CM", "ICD10CM")))
        self.misfiled = misfiled.with_columns(sure=pl.len().over(_FILE) >= _PROOF)
        found: dict[int, set[tuple[str, str, str]]] = {}
        for rows, reason in ((self.lost, _number_fault), (self.misfiled, other_version_fault)):
            for file, system, text, _ in rows.filter("sure").rows():
                found.setdefault(file, set()).add((system, text, reason(system)))
        self.rejected = {file: frozenset(texts) for file, texts in found.items()}
        """By file: the system and text of each such code, and the reason to reject it."""

    def notes(self, names: Mapping[int, str]) -> list[str]:
        """On the codes that are stored, since they may be the headings that they look like."""
        lost, misfiled = (rows.filter(~pl.col("sure")) for rows in (self.lost, self.misfiled))
        return [
            f"No {system} code of {names[file]} has kept a zero, and some are headings that a "
            "final zero would complete. They are stored as written. If a spreadsheet made "
            "numbers of the codes (lost zeros), export them as text."
            for system, file in lost.group_by("system").agg(_FILE.min()).sort("system").rows()
        ] + [
            f"A code that is marked as {system} is complete only in the other ICD version, "
            f"{OTHER_VERSION[system]}. It is stored as marked. Check the export's version column."
            for system in misfiled["system"].unique().sort()
        ]

    def _without_zeros(self, system: str) -> pl.DataFrame:
        own = self.codes.filter(_TEXT.str.contains(r"^[\d.,]+$"), system=system)
        # A number neither starts with a zero nor ends its decimals with one, bar a lone ".0".
        own = own.with_columns(keeps_zeros=_TEXT.str.contains(r"^0\d|\.\d0$"))
        sound = set(_files(own.filter("keeps_zeros"))).difference(self.numeric)
        if not (doubted := list(set(_files(own)) - sound)):
            return _FOUND.to_frame()

        def is_complete(*texts: str) -> bool:
            return any(self._is_complete(system, text) for text in texts)

        own = own.with_row_index("spelling")
        rows = own.select("spelling", _FILE).explode("files").filter(_FILE.is_in(doubted))
        own = own[rows["spelling"].unique()].with_columns(
            valid=_IS_VALID,
            dotted=_IS_VALID & _TEXT.str.contains(".", literal=True),
            long=_IS_VALID & (_TEXT.str.len_bytes() > (3 if system == "ICD9CM" else 2)),
            damaged=pl.col("reason").str.starts_with(DAMAGED).fill_null(False),
            two_decimals=_TEXT.str.contains(r"\.\d\d$") & (system == "ICD9CM"),
            lone_zero=_TEXT.str.ends_with(".0"),
        )
        headings = _IS_VALID & self._is_incomplete(system)
        own = own.with_columns(cut=_which(own, headings, lambda t: is_complete(*_completions(t))))
        rows = rows.join(own.drop("files"), on="spelling")

        def count(name: str) -> pl.Expr:
            return pl.col(name).sum().over(_FILE)

        dotted, no_zero = count("dotted") > 0, count("lone_zero") == 0
        rows = rows.with_columns(cut=pl.col("cut") & (dotted | (count("long") == 0)))
        rows = rows.with_columns(
            sure=_FILE.is_in(self.numeric)
            | (count("damaged") >= _PROOF)
            | (count("two_decimals") >= _ZERO_DUE)
            # Without decimals, the file may be meant to hold categories.
            | (dotted & no_zero & (count("cut") >= _HEADINGS_PROOF) & (system == "ICD9CM")),
            bare=~dotted & (count("keeps_zeros") == 0),
            no_zero=no_zero,
        )
        shifted = _which(
            rows,
            pl.all_horizontal("sure", "bare", "valid"),
            lambda t: is_complete(f"0{t}", f"00{t}"),
        )
        cut = pl.col("cut") & pl.any_horizontal("sure", "no_zero")
        return rows.filter(cut | shifted).select(*_FOUND)

    def _of_other_version(self, system: str) -> pl.DataFrame:
        """E and V codes that are incomplete or unknown as marked, and complete in the other ICD."""
        own = self.codes.filter(_IS_VALID, system=system)
        # A dotted E code shows its version, and the other one's is rejected on sight.
        own = own.with_columns(suspect=_TEXT.str.contains(r"^(?i)(E\d+|V[\d.]+)$"))
        if not own["suspect"].any():
            return _FOUND.to_frame()
        rows = own.filter(self._is_incomplete(system)).explode("files")
        suspect, code = pl.col("suspect"), pl.col("code")
        # Where a file has as many other headings, these may be meant as headings too.
        headings = code.n_unique() - code.filter(suspect).n_unique()
        stand_out = (headings < suspect.sum()).over(_FILE)
        rows = rows.filter(stand_out)  # whatever the other version says, which is then never read
        if rows.is_empty():
            return _FOUND.to_frame()
        other = OTHER_VERSION[system]
        rows = rows.with_columns(
            suspect=_which(rows, suspect, lambda t: self._is_complete(other, t))
        )
        # Records do hold ICD-10's headings, but hardly ever those of ICD-9's E and V codes.
        named = self.vocabulary.names(rows.filter(suspect)["code"]) if system == "ICD10CM" else {}
        unnamed = suspect & ~code.is_in(list(named))
        rows = rows.filter(unnamed, (headings < unnamed.sum()).over(_FILE))
        return rows.with_columns(sure=False).select(*_FOUND)

    def _is_incomplete(self, system: str) -> pl.Expr:
        complete = self.vocabulary.complete.of(system)
        return ~pl.col("code").is_in(pl.Series(list(complete), dtype=pl.String).implode())

    def _is_complete(self, system: str, text: str) -> bool:
        try:
            return canonical(system, text) in self.vocabulary.complete
        except CodeError:
            return False


def _number_fault(system: str) -> str:
    return f"{DAMAGED}: {system} code turned into a number (lost zeros?)"


def _files(codes: pl.DataFrame) -> list[int]:
    return codes.select(_FILE.explode().drop_nulls().unique()).to_series().to_list()


def _which(rows: pl.DataFrame, among: pl.Expr, test: Callable[[str], bool]) -> pl.Expr:
    """True where `among` holds and the text passes the test, which is asked once about each."""
    passed = list(filter(test, rows.filter(among)["text"].unique()))
    return among & _TEXT.is_in(pl.Series(passed, dtype=pl.String).implode())


def _completions(text: str) -> Iterable[str]:
    """What a number may have been: 250 and 250.0 come from 250.00, and 311.0 from 311."""
    decimal = text if "." in text else f"{text}."
    return f"{decimal}0", f"{decimal}00", text.removesuffix(".0")
