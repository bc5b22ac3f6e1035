"""Checks the JSON that a session is given: settings, decisions and queries."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from phenotype_lib.core.errors import PhenoloopError

Text = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]
Shape = TypeVar("Shape")


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def parsed(shape: type[Shape] | TypeAdapter[Shape], raw: object, what: str) -> Shape:
    adapter = shape if isinstance(shape, TypeAdapter) else TypeAdapter(shape)
    try:
        return adapter.validate_python(raw)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "action"
        raise PhenoloopError(f"Cannot read the {what}. {where}: {fault['msg']}.") from None
