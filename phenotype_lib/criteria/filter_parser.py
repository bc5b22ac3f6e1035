"""Reads what a rule asks of single events: their numbers and their texts."""

import re
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from phenotype_lib.core.documents import Document, Items, MistakeError, choice
from phenotype_lib.criteria.events import VISIT_TYPES, Between, OneOf

ANY_UNIT = "any"
NUMBER_KEYS = {
    "value": "value",
    "lower_limit": "low",
    "upper_limit": "high",
    "minus_lower_limit": "value_less_low",
    "minus_upper_limit": "value_less_high",
    "times_lower_limit": "value_over_low",
    "times_upper_limit": "value_over_high",
    "length": "length",
    "supply": "supply",
    "quantity": "quantity",
    "position": "position",
}
TEXT_KEYS = {
    "value_unit": "unit",
    "result": "result",
    "visit_type": "visit_type",
    "specialty": "specialty",
    "record_type": "record_type",
}
BOUND_KEYS = {"at_least": "least", "at_most": "most", "above": "above", "below": "below"}
WORDS: dict[str, dict[str, tuple[Between, ...]]] = {
    "value": {
        "above normal": (Between("value_less_high", above=0),),
        "below normal": (Between("value_less_low", below=0),),
        "normal": (Between("value_less_low", least=0), Between("value_less_high", most=0)),
    },
    "position": {
        "principal": (Between("position", 1, 1),),
        "secondary": (Between("position", 2),),
    },
}
_SIGNS = {">=": "at_least", "≥": "at_least", "<=": "at_most", "≤": "at_most"}
_SIGNS |= {">": "above", "<": "below"} | {key.replace("_", " "): key for key in BOUND_KEYS}
_COMPARISON = re.compile(rf"({'|'.join(_SIGNS)})\s*(-?\d*\.?\d+)(?![\d.,]|[eE]-?\d)\s*(.*)")


class _Bounds(Document):
    at_least: float | None = None
    at_most: float | None = None
    above: float | None = None
    below: float | None = None
    unit: str | None = None
    outside: bool = False
    word: str = Field("", alias="is")

    @classmethod
    def long_form(cls, given: Any) -> Any:
        if isinstance(given, list | tuple) and len(given) == 2:
            return {"at_least": given[0], "at_most": given[1]}
        if not isinstance(given, str | int | float):
            return given
        if found := _COMPARISON.fullmatch(text := str(given).strip()):
            return {_SIGNS[found[1]]: found[2], "unit": found[3] or None}
        return {"at_least": given, "at_most": given} if _is_number(given) else {"is": text.lower()}

    def tests(self, key: str) -> tuple[Between, ...]:
        bounds = {field: getattr(self, name) for name, field in BOUND_KEYS.items()}
        words = WORDS.get(key, {})
        if self.word in words and len(self.model_fields_set) == 1:
            return words[self.word]
        if self.word or not self.given(*BOUND_KEYS):
            fixes = ", ".join([*words, "a bound such as `at least 2`", "or {above: 1, below: 5}"])
            raise MistakeError(f"is not a range. Write {fixes}.", key)
        if key == "value" and not self.unit:
            raise MistakeError(
                "needs its unit, as in `above 6.5 %` or {above: 6.5, unit: '%'}. With "
                f"`unit: {ANY_UNIT}`, numbers are compared whatever their unit.",
                key,
            )
        if key != "value" and self.unit:
            raise MistakeError("takes no unit. Leave it out.", key)
        unit = None if self.unit == ANY_UNIT else self.unit
        return (Between(NUMBER_KEYS[key], **bounds, outside=self.outside, unit=unit),)


class _Texts(Document):
    """`{not: ...}` turns the test round. `{text: ...}` is taken as it is written."""

    among: Items[str] = Field((), alias="is")
    text: Items[str] = ()
    other: "_Texts | None" = Field(None, alias="not")

    @classmethod
    def long_form(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"is": given}

    def test(self, key: str) -> OneOf:
        if len(self.model_fields_set) != 1 or not (self.among or self.given("text", "other")):
            raise MistakeError("must be a value, a list of them, or {not: [VALUES]}.", key)
        if self.other:
            test = self.other.test(key)
            return replace(test, outside=not test.outside)
        among = self.among
        if key == "visit_type":
            among = tuple(code for word in among for code in _visit_types(word))
        return OneOf(TEXT_KEYS[key], among + self.text)


def _visit_types(word: str) -> tuple[str, ...]:
    if ":" in word:
        return (word,)
    try:
        return VISIT_TYPES[choice(*VISIT_TYPES).func(word)]  # type: ignore[call-arg]
    except MistakeError as error:
        advice = "For a type in the source's own words, write {text: TYPE}."
        raise MistakeError(f"{error} {advice}", "visit_type") from None


def _is_number(given: Any) -> bool:
    return given is None or bool(re.fullmatch(r"-?\d*\.?\d+", str(given)))


def _one_for_each_unit(given: Any) -> Any:
    return given if isinstance(given, list) and not all(map(_is_number, given)) else [given]


class FilterKeys(Document):
    value: Annotated[tuple[_Bounds, ...], BeforeValidator(_one_for_each_unit)] = ()
    result: _Texts | None = None
    visit_type: _Texts | None = None
    position: _Bounds | None = None
    length: _Bounds | None = None
    supply: _Bounds | None = None
    quantity: _Bounds | None = None
    specialty: _Texts | None = None
    record_type: _Texts | None = None
    value_unit: _Texts | None = None
    lower_limit: _Bounds | None = None
    upper_limit: _Bounds | None = None
    times_lower_limit: _Bounds | None = None
    times_upper_limit: _Bounds | None = None
    minus_lower_limit: _Bounds | None = None
    minus_upper_limit: _Bounds | None = None

    @model_validator(mode="after")
    def _check_tests(self) -> Self:
        self.tests()
        return self

    def tests(self) -> tuple[Between | OneOf, ...]:
        numbers = (key for key in self.given(*NUMBER_KEYS) if key != "value")
        return (
            *self._value(),
            *(test for key in numbers for test in getattr(self, key).tests(key)),
            *(getattr(self, key).test(key) for key in self.given(*TEXT_KEYS)),
        )

    def _value(self) -> tuple[Between, ...]:
        tests = tuple(test for bounds in self.value for test in bounds.tests("value"))
        if len(self.value) < 2:
            return tests
        if len({test.unit for test in tests} - {None}) < len(tests):
            problem = "is a list, so each bound needs a unit of its own. For two bounds in one unit"
            raise MistakeError(f"{problem}, write {{above: 1, below: 5, unit: mg/dL}}.", "value")
        return (replace(tests[0], otherwise=tests[1:]),)
