"""Turns the ways in which files spell their codes into codes, or reasons to reject them."""

import re
from contextlib import suppress

import polars as pl

from phenotype_lib.core.codes import SYSTEMS, CodeError, canonical, system_name
from phenotype_lib.core.codes.systems import DAMAGED, OTHER_VERSION, other_version_fault
from phenotype_lib.dataset import stable_hash
from phenotype_lib.tables.table import NO_VALUE, NULLS, NULLS_OR_WORDS

MAX_TEXT = 256
NO_CODE = "no code"
HEADER = "repeated header"
SPELLINGS = pl.Schema(dict.fromkeys(("system", "text", "code", "reason"), pl.String))
EXPONENT = r"\d+(?:[.,]\d+)?[eE]\+\d+"
_EXPONENT = re.compile(EXPONENT)
_CONTROL = re.compile(r"[\x00-\x1f]")
# What fills a field of fixed width. No complete ICD-10-CM code ends in its placeholder X.
_PADDING = {"ICD10CM": re.compile(r"(?i)(?<=...)[X-]+$"), "ICD9CM": re.compile(r"(?<=...)-+$")}
_WRITTEN = ("written_system", "text")
_REMEMBERED = 500_000


def code_keys(codes: pl.Series) -> pl.Series:
    """Stands for a code until it has its `code_id`."""
    return pl.Series("code_key", stable_hash(codes, "code"))


class _Speller:
    """Remembers its verdicts in a frame, since every batch has much the same codes.

    Threads share it without a lock: at worst, a verdict is reached twice.
    """

    def __init__(self) -> None:
        self.known = self._judged(pl.DataFrame(schema=dict.fromkeys(_WRITTEN, pl.String)))

    def __call__(self, systems: pl.Series, texts: pl.Series) -> pl.DataFrame:
        """`SPELLINGS` and `code_key`, one row for each pair."""
        asked = pl.DataFrame([systems, texts], _WRITTEN).fill_null("")
        known = self.known if self.known.height < _REMEMBERED else self.known.clear()
        found = asked.join(known, on=_WRITTEN, how="left", maintain_order="left")
        if found["system"].has_nulls():
            new = asked.filter(found["system"].is_null()).unique()
            self.known = known = pl.concat([known, self._judged(new)], rechunk=True)
            found = asked.join(known, on=_WRITTEN, how="left", maintain_order="left")
        return found.drop("written_system")

    @staticmethod
    def _judged(written: pl.DataFrame) -> pl.DataFrame:
        verdicts = pl.DataFrame([_judge(*row) for row in written.rows()], SPELLINGS, orient="row")
        keys = code_keys(verdicts["code"].fill_null(""))
        return verdicts.with_columns(written["written_system"], keys)


spelled = _Speller()


def _judge(system: str, text: str) -> tuple[str, str, str | None, str | None]:
    if (system.lower(), text.lower()) == ("system", "code"):
        return system, text, None, HEADER
    with suppress(CodeError):
        system = system_name(system)
    try:
        if not text.strip() or text in (NULLS_OR_WORDS if system in SYSTEMS else NULLS):
            raise CodeError(NO_CODE)
        if system in NULLS_OR_WORDS or system in NO_VALUE:
            raise CodeError("no system")
        if text in NO_VALUE:
            raise CodeError("an error value in place of the code")
        if len(system) + len(text) > MAX_TEXT:
            raise CodeError("code too long")
        if _CONTROL.search(system + text.strip()):
            raise CodeError("line break or control character in the code")
        code = _recorded(system, text)
        if _EXPONENT.fullmatch(text):  # a local code may be anything else
            raise CodeError(f"{DAMAGED}: local code turned into a number")
        return system, text, code, None
    except CodeError as error:
        return system, text, None, str(error)


def _recorded(system: str, text: str) -> str:
    """A patient's code. In a code list, a final X would be a wildcard and not padding."""
    try:
        return canonical(system, _PADDING[system].sub("", text) if system in _PADDING else text)
    except CodeError:
        if system in OTHER_VERSION and _is_code(OTHER_VERSION[system], text):
            raise CodeError(other_version_fault(system)) from None
        raise


def _is_code(system: str, text: str) -> bool:
    with suppress(CodeError):
        return bool(canonical(system, text))
    return False
