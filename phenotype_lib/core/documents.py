"""Checks a user's document against a Pydantic model, and names the key of the first mistake."""

import datetime
import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from phenotype_lib.core.places import Place

Item = TypeVar("Item")

# By Pydantic's error type. Each continues a sentence that starts with the key.
_MESSAGES = {
    "model_type": "must hold keys and values, such as {{key: value}}.",
    "dict_type": "must hold keys and values, such as {{key: value}}.",
    "bool_parsing": "must be true or false.",
    "int_parsing": "must be a whole number, not {input!r}.",
    "int_from_float": "must be a whole number, not {input!r}.",
    "float_parsing": "must be a number, not {input!r}.",
    "finite_number": "must be a number, not {input!r}.",
    "greater_than_equal": "must be at least {ge:,}.",
    "less_than_equal": "must be at most {le:,}.",
    "recursion_loop": "is nested too deep.",
}


class MistakeError(ValueError):
    """Raised in a validator. `keys` lead from the value that it checks to the one at fault."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys = keys


class Document(BaseModel):
    """A mapping of known keys. A key whose value is null counts as left out."""

    model_config = ConfigDict(
        frozen=True, defer_build=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _with_known_keys(cls, given: Any) -> Any:
        if not isinstance(given := cls.long_form(given), dict):
            return given
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        valid = f"Valid keys: {', '.join(fields)}."
        for key in given:
            if key not in fields:
                raise MistakeError(f"has the unknown key {key!r}.{_hint(key, [*fields])} {valid}")
        for key, field in fields.items():
            if field.is_required() and given.get(key) is None:
                raise MistakeError(f"needs the key {key!r}. {valid}")
        return {key: value for key, value in given.items() if value is not None}

    @classmethod
    def long_form(cls, given: Any) -> Any:
        """The mapping that a shorthand stands for."""
        return given

    def given(self, *keys: str) -> list[str]:
        return [key for key in keys if key in self.model_fields_set]

    def one_of(self, *keys: str) -> str:
        if len(given := self.given(*keys)) != 1:
            raise MistakeError(f"needs exactly one of the keys {', '.join(keys)}.")
        return given[0]

    def refuse(self, *keys: str, because: str) -> None:
        for key in self.given(*keys):
            raise MistakeError(f"{because} Leave it out.", key)


def choice(*choices: str) -> BeforeValidator:
    """One of the choices, in any letter case."""
    spellings = {each.lower(): each for each in choices}

    def chosen(text: Any) -> Any:
        if str(text).lower() not in spellings:
            hint = _hint(str(text), choices)
            raise MistakeError(f"cannot be {text!r}.{hint} Valid choices: {', '.join(choices)}.")
        return spellings[str(text).lower()]

    return BeforeValidator(chosen)


def _day(text: Any) -> datetime.date:
    try:
        return datetime.date.fromisoformat(str(text))
    except ValueError:
        raise MistakeError("must be a date, written YYYY-MM-DD.") from None


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    if not (file := (info.context or {}).get("file")):
        raise MistakeError("names a file, and only a file on the server can do that.")
    return file.parent / path.expanduser()


Items = Annotated[
    tuple[Item, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])
]
"""A list. One value on its own is a list of one."""
Day = Annotated[datetime.date, BeforeValidator(_day)]
RelativePath = Annotated[Path, AfterValidator(_beside_the_file)]


def parse(shape: type[Item], value: Any, file: Path | None = None, **context: Any) -> Item:
    """Validators find `file` and the `context` in Pydantic's."""
    try:
        given = {} if value is None else value
        return TypeAdapter(shape).validate_python(given, context=context | {"file": file})
    except ValidationError as error:
        fault = error.errors()[0]
    details = fault.get("ctx", {}) | {"input": fault["input"]}
    if cause := details.get("error"):
        message = str(cause)
    elif fault["type"] in _MESSAGES:
        message = _MESSAGES[fault["type"]].format(**details)
    else:
        message = "needs a value." if fault["input"] is None else "must be one value."
    raise Place(value, file).at(*fault["loc"], *getattr(cause, "keys", ())).error(message)


def _hint(text: str, valid: Sequence[str]) -> str:
    close = difflib.get_close_matches(text.lower(), valid, n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
