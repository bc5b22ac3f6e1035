"""Turns the bytes of users' files into text."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from phenotype_lib.core.errors import PhenoloopError

if TYPE_CHECKING:
    from bs4.dammit import UnicodeDammit

UTF8 = "utf-8"
FIX = "Name its encoding with --encoding, such as cp1250 or utf-16-le, or save it as UTF-8."
_LEGACY = "cp1252"
_MARKED = ("utf-16le", "utf-16be", "utf-32le", "utf-32be")
_STATED: ContextVar[str | None] = ContextVar("encoding", default=None)


def checked_encoding(name: str) -> str:
    """Python's name for an encoding of text."""
    try:
        "a".encode(name)
        return codecs.lookup(name).name.removesuffix("-sig")
    except (LookupError, ValueError):
        raise PhenoloopError(
            f"{name!r} is not an encoding. Give one such as utf-8, cp1250 or utf-16-le."
        ) from None


@contextmanager
def text_encoding(name: str | None) -> Iterator[None]:
    """States the encoding of the files that are opened within. None changes nothing."""
    token = _STATED.set(checked_encoding(name) if name else _STATED.get())
    try:
        yield
    finally:
        _STATED.reset(token)


def stated_encoding() -> str | None:
    return _STATED.get()


def _decoded(content: bytes, legacy: str) -> "UnicodeDammit":
    from bs4.dammit import UnicodeDammit  # ASCII files are spared the import

    # A fixed order, since a statistical guess can take sound UTF-8 for something else.
    return UnicodeDammit(content, user_encodings=[UTF8, legacy])


def marked_encoding(start: bytes) -> str | None:
    """What the byte-order mark at the start of a file says, if it has one."""
    return None if start.isascii() else _decoded(start, "latin-1").detector.sniffed_encoding


def as_utf8(content: bytes, legacy: str = _LEGACY) -> bytes:
    """Text in UTF-8, UTF-16 or else `legacy`. Raises `UnicodeError`."""
    if content.isascii():
        return content
    text = _decoded(content, legacy)
    if text.contains_replacement_characters or text.original_encoding not in (
        UTF8,
        legacy,
        *_MARKED,
    ):
        raise UnicodeError
    return content if text.original_encoding == UTF8 else str(text.unicode_markup).encode()


def document_bytes(content: bytes, name: str) -> bytes:
    """A YAML or JSON file in UTF-8. It may well be that, whatever the tables beside it are."""
    try:
        return as_utf8(content, stated_encoding() or _LEGACY)
    except UnicodeError:
        raise PhenoloopError(f"{name} cannot be read as text. {FIX}") from None
