"""The options of a load as the keys of an entry in a pipeline's file."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import create_model, model_validator

from phenotype_lib.core.documents import Day, Document, Items, RelativePath, choice
from phenotype_lib.ingest.option_checks import checked_options
from phenotype_lib.ingest.options import MAX_DROP, OPTIONS

_SPELLINGS = {Path: RelativePath, date: Day, tuple: Items[str]}

if TYPE_CHECKING:
    _Keys = Document
else:
    _fields = {
        name: (Annotated[str, choice(*choices)] if choices else _SPELLINGS.get(kind, kind), None)
        for name, (kind, choices, _) in OPTIONS.items()
    }
    _Keys = create_model("_Keys", __base__=Document, **_fields)


class LoadOptions(_Keys):
    @property
    def options(self) -> dict[str, object]:
        """The keywords for `ingest`. Nobody watches a pipeline, so a thin append stops it."""
        return {"max_drop": MAX_DROP} | {name: getattr(self, name) for name in self.given(*OPTIONS)}

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        checked_options(**self.options)
        return self
