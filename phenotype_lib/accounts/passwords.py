"""Argon2id, with the library's default cost."""

import secrets
import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from phenotype_lib.core.errors import PhenoloopError

MIN_PASSWORD, MAX_PASSWORD = 12, 1000

_HASHER = PasswordHasher()
_AT_ONCE = threading.Semaphore(2)  # each hash takes 64 MiB


def hash_password(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise PhenoloopError(
            f"A password needs {MIN_PASSWORD} to {MAX_PASSWORD:,} characters. A few words will do."
        )
    with _AT_ONCE:
        return _HASHER.hash(_normalised(password))


def matches(hashed: str | None, password: str) -> bool:
    """Takes as long without a hash as with one, so that time does not tell which names exist."""
    decoy = _decoy()
    try:
        with _AT_ONCE:
            return _HASHER.verify(hashed or decoy, _normalised(password))
    except VerificationError:
        return False


@cache
def _decoy() -> str:
    return hash_password(secrets.token_urlsafe(32))


def _normalised(password: str) -> str:
    """Keyboards differ in how they compose accents."""
    return unicodedata.normalize("NFKC", password)
