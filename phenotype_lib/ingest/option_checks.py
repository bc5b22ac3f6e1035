"""Checks the options of a load, each alone and in combination."""

import difflib
from datetime import date
from pathlib import Path
from typing import Any

from phenotype_lib.core.codes import system_name
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.ingest.options import COVERED, MAX_SHARDS, OPTIONS, Options, flag
from phenotype_lib.tables import column_name, parse_day
from phenotype_lib.tables.dates import require_format
from phenotype_lib.tables.encoding import checked_encoding


def checked_options(**values: Any) -> Options:
    """With text turned into dates, paths and lists. None counts as left out."""
    for name in values.keys() - OPTIONS.keys():
        close = difflib.get_close_matches(name, OPTIONS, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        valid = ", ".join(OPTIONS)
        raise PhenoloopError(f"ingest has no option {name!r}.{hint} Valid options: {valid}.")
    options = Options(**{n: _value(n, v) for n, v in values.items() if v not in (None, "")})
    _check_combination(options)
    if options.shards is not None and not 1 <= options.shards <= MAX_SHARDS:
        raise PhenoloopError(f"--shards must be from 1 to {MAX_SHARDS}.")
    if options.date_format:
        require_format(options.date_format)
    named_range(options)
    return options


def _value(name: str, value: Any) -> Any:
    kind, choices, _ = OPTIONS[name]
    if choices and value not in choices:
        raise PhenoloopError(f"{flag(name)} must be {' or '.join(choices)}.")
    if kind is float and not 0 <= value <= 1:
        raise PhenoloopError(f"{flag(name)} is a share from 0 to 1: write 0.05 for 5%.")
    if kind is date:
        return parse_day(value, flag(name))
    if kind is tuple:
        texts = (value if isinstance(value, str) else ",".join(value)).split(",")
        spell = column_name if name == "key" else system_name
        return tuple(spell(text.strip()) for text in texts if text.strip())
    if name == "encoding":
        return checked_encoding(value)
    return Path(value) if kind is Path else value


def _check_combination(options: Options) -> None:
    for name in ("replace", "reinstate") if options.append else ():
        if getattr(options, name):
            raise PhenoloopError(f"{flag(name)} goes with a whole export, without --append.")
    for name in () if options.append else ("replace_dates", "changed_files"):
        if getattr(options, name):
            raise PhenoloopError(
                f"{flag(name)} changes the existing dataset, so it needs --append."
            )
    if options.replace_systems and not options.replace_dates:
        raise PhenoloopError("--replace-systems narrows --replace-dates. Give that too.")
    if options.data_start and options.data_end and options.data_start > options.data_end:
        raise PhenoloopError("--data-start is after --data-end. Swap them.")


def named_range(options: Options) -> tuple[date, date] | None:
    """The first and last day of `replace_dates`, if it names them."""
    if options.replace_dates in (None, COVERED):
        return None
    first, dots, last = str(options.replace_dates).partition("..")
    start = parse_day(first, "The start of --replace-dates") if dots and first else date.min
    end = parse_day(last, "The end of --replace-dates") if last else date.max
    if not dots or start > end:
        raise PhenoloopError(
            f"--replace-dates must be FROM..TO, such as 2024-01-01..2024-01-31, or {COVERED}."
        )
    return start, end
