"""What requests may hold, and how much of it."""

from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field

from phenotype_lib.accounts.passwords import MAX_PASSWORD
from phenotype_lib.core.names import MAX_NAME
from phenotype_lib.library import OnConflict

PREFIX = "/api/v1"
MAX_BODY = 1_000_000
MAX_UPLOAD = 32_000_000
MAX_NOTE = 10_000
MAX_LISTED = 10_000

_NO_NUL = r"^[^\x00]*$"  # PostgreSQL cannot store it
Text = Annotated[str, Field(max_length=MAX_NOTE, pattern=_NO_NUL)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME, pattern=_NO_NUL)]
Texts = Annotated[list[Text], Field(max_length=MAX_LISTED)]
Ref = Annotated[str, Path(description="NAME, NAME@V or NAME@draft, percent-encoded.")]
Password = Annotated[str, Field(max_length=MAX_PASSWORD)]


class Body(BaseModel):
    """A misspelt key is refused, lest a caller believe that it took effect."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


Hash = Annotated[str, Field(pattern="^[0-9a-f]{8,64}$")]


class Overwriting(Body):
    """The answer to a 409 that listed `conflicts`."""

    merge: bool = False
    """Apply your changes to the concept that is in the way."""
    replace: bool = False
    """Overwrite what is in the way."""
    seen: Annotated[list[Hash], Field(max_length=10_000)] = []
    """The `hash` of each conflict. One that has changed again is then refused again."""

    @property
    def on_conflict(self) -> OnConflict:
        return OnConflict(self.merge, self.replace, self.seen)
