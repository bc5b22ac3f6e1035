"""The keys of a mapping file."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from phenotype_lib.core.codes import SYSTEMS, CodeError, system_name
from phenotype_lib.core.documents import Day, Document, Items, MistakeError, choice, parse
from phenotype_lib.core.places import Place
from phenotype_lib.sources.mapping.offsets import UNITS


def _column(given: Any) -> "str | DerivedColumn":
    if not isinstance(given, str | dict):
        raise MistakeError("needs a value." if given is None else "must be one value.")
    return given if isinstance(given, str) else DerivedColumn.model_validate(given)


def _system_name(text: str, *keys: str) -> str:
    try:
        system = system_name(text)
    except CodeError as error:
        raise MistakeError(f"is not valid: {error}.", *keys) from None
    if system not in SYSTEMS and re.fullmatch(r"(?i)icd[-_ ]?(9|10)?", system):
        standard = ", ".join(SYSTEMS)
        raise MistakeError(f"must say which ICD it is. Standard systems: {standard}.", *keys)
    return system


def _system(given: Any) -> "str | DerivedColumn":
    if isinstance(system := _column(given), str):
        return _system_name(system)
    for value, name in system.values.items():
        _system_name(name, "values", value)
    return system


def _systems(given: Any) -> "str | DerivedColumn | tuple[str, ...]":
    if not isinstance(given, list):
        return _system(given)
    systems = tuple(dict.fromkeys(_system_name(str(name)) for name in given))
    if not systems or not set(systems) <= set(SYSTEMS):
        raise MistakeError("may list only standard systems, such as [ICD9CM, ICD10CM].")
    return systems


def _separator(text: str) -> str:
    if len((sign := "\t" if text in ("tab", "\\t") else text).encode()) > 1:
        raise MistakeError('must be one character, such as ";", or tab.')
    return sign


def _join_columns(given: Any) -> Any:
    if isinstance(given, str):
        return {given: given}
    if not isinstance(given, dict) or len(given) != 1:
        raise MistakeError("must be one column, or {this table's column: the other table's}.")
    return given


class Part(Document):
    """It knows its place, since many mistakes show only when the tables are read."""

    _place: Place

    @property
    def place(self) -> Place:
        return self._place

    def locate(self, place: Place) -> None:
        self._place = place
        for name, field in type(self).model_fields.items():
            held = getattr(self, name)
            for n, item in enumerate(held if isinstance(held, tuple) else [held]):
                if isinstance(item, Part):
                    item.locate(place.at(field.alias or name, n))


class SharedKeys(Part):
    """At the top of a mapping, these hold for every entry that does not give its own."""

    separator: Annotated[str, AfterValidator(_separator)] = ""
    encoding: str = ""
    database: str = ""
    missing: Items[str] = ()


class TableKeys(SharedKeys):
    file: Items[str] = ()
    sheet: str = ""
    query: str = ""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.file and self.query:
            raise MistakeError("has both a file and a query. Give one of them.")
        return self


class DerivedColumn(TableKeys):
    """A column whose `values` are translated, one of another table that is joined `by` a column,
    an offset `after` or `before` a date, or a `fixed` text."""

    column: "Columns" = ()
    fixed: str = ""
    unit: Annotated[str, choice(*UNITS)] = ""
    after: "Columns" = ()
    before: "Columns" = ()
    at: "Columns" = ()
    by: Annotated[dict[str, str], BeforeValidator(_join_columns)] = Field({})
    values: dict[str, str] = Field({})

    @model_validator(mode="after")
    def _joined(self) -> Self:
        if self.given(*TableKeys.model_fields) and not self.by:
            raise MistakeError("needs the key 'by', with the column that both tables have.")
        if bool(self.column) == bool(self.fixed):
            raise MistakeError("needs the key 'column', or else 'fixed'.")
        origins = self.given("after", "before")
        if self.given("unit", "after", "before", "at") and not (self.unit and len(origins) == 1):
            raise MistakeError("is an offset, and so needs 'unit', and 'after' or 'before'.")
        return self


Columns = Items[Annotated[str | DerivedColumn, PlainValidator(_column)]]
System = Annotated[str | DerivedColumn, PlainValidator(_system)]


class PersonKeys(SharedKeys):
    patient_id: Columns = ()
    date_format: str = ""


class CodeMapKeys(TableKeys):
    from_: Columns = Field(alias="from")
    to: Columns
    system: Annotated[str, AfterValidator(lambda text: _system_name(text))] = "RxNorm"


class CodeKeys(Part):
    """Columns with codes of one system."""

    code: Columns = ()
    system: Annotated[str | DerivedColumn | tuple[str, ...], PlainValidator(_systems)] = ""
    icd10_from: Day | None = None
    split: Items[str] = ()
    ranked: bool = False
    name: Columns = ()
    map: CodeMapKeys | None = None


class EventValues(Part):
    """Each is one of `detail_names.USER_NAMES`, and goes to ingest with every event of the row."""

    date: Columns = ()
    count: Columns = ()
    end_date: Columns = ()
    days_supply: Columns = ()
    value: Columns = ()
    unit: Columns = ()
    range_low: Columns = ()
    range_high: Columns = ()
    result: Columns = ()
    quantity: Columns = ()
    position: Columns = ()
    visit_id: Columns = ()
    visit_type: Columns = ()
    specialty: Columns = ()
    record_type: Columns = ()
    row_id: Columns = ()
    domain: Columns = ()
    standard_code: Columns = ()


class RowFilter(Part):
    keep: dict[str, Items[str]] = Field({})
    leave_out: dict[str, Items[str]] = Field({})


class EventEntry(CodeKeys, EventValues, RowFilter, PersonKeys, TableKeys):
    key: Columns = ()
    codes: Items[CodeKeys] = ()

    @property
    def groups(self) -> tuple[CodeKeys, ...]:
        return self.codes or (self,)

    @model_validator(mode="after")
    def _has_codes(self) -> Self:
        if self.codes and (beside := self.given(*CodeKeys.model_fields)):
            raise MistakeError(
                f"has {beside[0]!r} beside 'codes'. Move it into an item of 'codes'."
            )
        for n, group in enumerate(self.groups):
            for key in ("code", "system"):
                if not group.given(key):
                    fault = (
                        f"needs the key {key!r}. Valid keys: {', '.join(type(group).model_fields)}."
                    )
                    raise MistakeError(fault, *(("codes", n) if self.codes else ()))
        return self


class PatientEntry(RowFilter, PersonKeys, TableKeys):
    birth_date: Columns = ()
    sex: Columns = ()
    death_date: Columns = ()
    birth_year: Columns = ()


class PeriodEntry(RowFilter, PersonKeys, TableKeys):
    start: Columns
    end: Columns = ()


class NameEntry(TableKeys):
    system: System
    code: Columns
    name: Columns


class Sections(PersonKeys):
    patients: Items[PatientEntry] = ()
    observation: Items[PeriodEntry] = ()
    names: Items[NameEntry] = ()


class _ManyTables(Sections):
    events: Items[EventEntry]


class _OneTable(Sections, EventEntry):
    """A mapping of one table needs no list."""

    events: None = None


def parse_mapping(document: Place) -> tuple[Sections, tuple[EventEntry, ...]]:
    """The top level, and the entries of events."""
    keys = document.value if isinstance(document.value, dict) else {}
    top: _OneTable | _ManyTables
    if keys.get("events") is None and (keys.get("code") or keys.get("codes")):
        top = parse(_OneTable, document.value, document.file)
    else:
        top = parse(_ManyTables, document.value, document.file)
    top.locate(document)
    return top, (top,) if isinstance(top, _OneTable) else top.events
