"""OHDSI ATLAS concept sets, alone or inside a cohort definition."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from phenotype_lib.core.codes import CodeError, canonical
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.json_types import JsonObject
from phenotype_lib.core.text import counted, some
from phenotype_lib.criteria import Count
from phenotype_lib.interchange.reading import ImportContext, first_fault, json_text
from phenotype_lib.interchange.writing import ExportedEntry, ExportedFile
from phenotype_lib.library.entries import Draft
from phenotype_lib.library.provenance import CodeDecision, OmopConcept, Provenance
from phenotype_lib.vocabulary.omop import UNRESOLVED, Omop

ADD_ATHENA = "Add an OMOP Athena download with `phenoloop vocab add`."
_STANDARD = {"S": "Standard", "C": "Classification", "N": "Non-Standard"}


class _Concept(BaseModel):
    id: int = Field(alias="CONCEPT_ID", ge=0, lt=2**63)
    name: str | None = Field(None, alias="CONCEPT_NAME")
    code: str | None = Field(None, alias="CONCEPT_CODE")
    vocabulary: str | None = Field(None, alias="VOCABULARY_ID")
    standard: str | None = Field(None, alias="STANDARD_CONCEPT")
    invalid: str | None = Field(None, alias="INVALID_REASON")
    domain: str | None = Field(None, alias="DOMAIN_ID")
    concept_class: str | None = Field(None, alias="CONCEPT_CLASS_ID")

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.name else f"concept {self.id}"

    def row(self) -> OmopConcept:
        """As CONCEPT has it, where a blank means non-standard and valid."""
        return {
            "concept_id": self.id,
            "concept_code": self.code,
            "vocabulary_id": self.vocabulary,
            "domain_id": self.domain,
            "concept_class_id": self.concept_class,
            "standard_concept": None if self.standard == "N" else self.standard,
            "invalid_reason": None if self.invalid == "V" else self.invalid,
        }

    def stated_code(self) -> str | None:
        try:
            return canonical(self.vocabulary or "", self.code or "")
        except CodeError:
            return None


class _Item(BaseModel):
    concept: _Concept
    excluded: bool | None = Field(False, alias="isExcluded")
    descendants: bool | None = Field(False, alias="includeDescendants")
    mapped: bool | None = Field(False, alias="includeMapped")


class _Expression(BaseModel):
    items: list[_Item]


class _ConceptSet(BaseModel):
    name: str
    expression: _Expression


class _Cohort(BaseModel):
    sets: list[_ConceptSet] = Field(alias="ConceptSets")


def read_atlas(data: object, context: ImportContext) -> None:
    try:
        sets = _concept_sets(data, context)
    except ValidationError as error:
        raise PhenoloopError(
            f"{context.path.name} is not an ATLAS concept set or cohort ({first_fault(error)})."
        ) from None
    seen: Counter[str] = Counter()
    for each in sets:  # ATLAS lets the sets of a cohort share a name
        name = " ".join(each.name.split())
        seen[name] += 1
        each.name = name if seen[name] == 1 else f"{name} ({seen[name]})"
        context.drafts.append(_draft(each, context))


def _concept_sets(data: object, context: ImportContext) -> list[_ConceptSet]:
    if isinstance(data, dict) and "ConceptSets" in data:
        return _Cohort.model_validate(data).sets
    if isinstance(data, dict) and "expression" in data:
        return [_ConceptSet.model_validate({"name": context.path.stem} | data)]
    return [_ConceptSet(name=context.path.stem, expression=_Expression.model_validate(data))]


def _draft(concept_set: _ConceptSet, context: ImportContext) -> Draft:
    omop = context.known.vocabulary.omop
    items = concept_set.expression.items
    own = items
    if context.options.source_codes:
        items = [item.model_copy(update={"mapped": True}) for item in items]
    known = set(omop.concepts(item.concept.id for item in items)["concept_id"])
    gaps = [gap for item in items for gap in _gaps(item, item.concept.id in known, omop)]
    notes = context.unresolved(concept_set.name, gaps, ADD_ATHENA)
    decisions: dict[str, CodeDecision] = {}
    # An exclusion always wins, and a listed concept gives a better reason than its ancestor.
    rows = [row for item in items for row in _decisions(item, item.concept.id in known, omop)]
    for decision, _ in sorted(rows, key=lambda row: (not row[0].accepted, row[1])):
        decisions[decision.code] = decision
    if context.options.source_codes:
        decisions |= _also_mapped_inside(own, decisions, omop)
    codes = tuple(code for code, decision in decisions.items() if decision.accepted)
    stated = {code: item.concept for item in items if (code := item.concept.stated_code())}
    provenance = Provenance(
        notes=notes,
        decisions=tuple(decisions.values()),
        terms={code: concept.name for code, concept in stated.items() if concept.name},
        omop={code: concept.row() for code, concept in stated.items()},
    )
    return Draft(concept_set.name, Count.of(codes), provenance)


def _also_mapped_inside(
    items: Sequence[_Item], decisions: Mapping[str, CodeDecision], omop: Omop
) -> dict[str, CodeDecision]:
    """OMOP writes a row for each concept that a code maps to. So a code that maps into the set
    counts, even if it also maps to an excluded concept, unless it is excluded itself."""
    inside = omop.concept_ids(code for code, each in decisions.items() if each.accepted)
    sources = omop.coded(set().union(*omop.mapped_to(inside.values()).values()))["code"]
    excluded = (item for item in items if item.excluded)
    barred = {each.code for item in excluded for each, _ in _decisions(item, True, omop)}
    return {
        code: CodeDecision(code, True, "listed in ATLAS: maps to a concept of the set")
        for code in sources
        if code in decisions and not decisions[code].accepted and code not in barred
    }


def _gaps(item: _Item, is_known: bool, omop: Omop) -> Iterator[str]:
    if not is_known and not item.concept.stated_code():
        yield str(item.concept)
    may_have_descendants = item.descendants and item.concept.standard != "N"
    if may_have_descendants and not (is_known and omop.has_hierarchy):
        yield f"the descendants of {item.concept}"
    if item.mapped and not (is_known and omop.has_maps):
        yield f"the codes mapped to {item.concept}"


def _decisions(item: _Item, is_known: bool, omop: Omop) -> Iterator[tuple[CodeDecision, bool]]:
    """Each code that an item stands for, and whether it is the item's own."""
    own, keep = item.concept, not item.excluded
    verb = "listed" if keep else "excluded"
    if not is_known:
        if code := own.stated_code():
            yield CodeDecision(code, keep, f"{verb} in ATLAS: {own}"), True
        return
    family = omop.descendants([own.id]) if item.descendants else {own.id}
    mapped = omop.mapped_to(family).values() if item.mapped else ()
    for concept_id, code in (
        omop.coded(family.union(*mapped)).select("concept_id", "code").iter_rows()
    ):
        link = "" if concept_id == own.id else "under " if concept_id in family else "maps to "
        yield CodeDecision(code, keep, f"{verb} in ATLAS: {link}{own}"), not link


def write_atlas(subject: ExportedEntry, omop: Omop, *, partial: bool = False) -> ExportedFile:
    """Every code as an item of its own. Only an ingredient takes its descendants."""
    concept = subject.concept("An ATLAS concept set")
    provenance = subject.entry.provenance
    codes = (*concept.codes, *concept.events.without)
    known = _rows(codes, omop) if omop.loaded or UNRESOLVED in subject.entry.systems else {}
    rows = {code: row for code in codes if (row := known.get(code, provenance.omop.get(code)))}
    lacking = [code for code in codes if code not in rows]
    if lacking and not (partial and rows):
        raise PhenoloopError(
            f"ATLAS knows codes by their OMOP concept ids, and this workspace has none for "
            f"{some(lacking)}. {ADD_ATHENA}{' Or pass --partial.' if rows else ''}"
        )
    left_out = some(lacking, limit=len(lacking))
    notices = [f"Left out, for want of a concept id: {left_out}."] if lacking else []
    if concept.least > 1:
        times = counted(concept.least, concept.unit.removesuffix("s"))
        notices.append(f"A concept set has no threshold. Ask for {times} in the cohort's criteria.")
    if not all(row["standard_concept"] for row in rows.values()):
        notices.append("The set has source codes. Use it in a criterion's Source Concept field.")
    if (
        provenance.notes
        or provenance.rejected
        or not all(each.is_stock for each in provenance.decisions)
    ):
        notices.append("A concept set has no place for notes, reasons or rejected codes.")
    items = [
        set_item(concept_json(row, subject.names.get(code)), excluded=code not in concept.codes)
        for code, row in rows.items()
    ]
    return ExportedFile(json_text({"items": items}), tuple(notices))


def _rows(codes: Sequence[str], omop: Omop) -> dict[str, OmopConcept]:
    """A code that is a bare concept id needs no vocabulary."""
    ids = omop.concept_ids(codes)
    rows = TypeAdapter(list[OmopConcept]).validate_python(omop.concepts(ids.values()).to_dicts())
    found = {row["concept_id"]: row for row in rows}
    return {
        code: found.get(id) or _Concept.model_validate({"CONCEPT_ID": id}).row()
        for code, id in ids.items()
    }


def set_item(concept: JsonObject, *, excluded: bool, exact: bool = False) -> JsonObject:
    """Unless `exact`, an ingredient stands for its products, which in OMOP are its descendants."""
    wide = concept["CONCEPT_CLASS_ID"] == "Ingredient" and not exact
    flags = {"isExcluded": excluded, "includeDescendants": wide, "includeMapped": False}
    return {"concept": concept, **flags}


def concept_json(row: OmopConcept, name: str | None) -> JsonObject:
    standard, invalid = row["standard_concept"] or "N", row["invalid_reason"]
    return {
        "CONCEPT_ID": row["concept_id"],
        "CONCEPT_NAME": name or row["concept_code"] or str(row["concept_id"]),
        "STANDARD_CONCEPT": standard,
        "STANDARD_CONCEPT_CAPTION": _STANDARD.get(standard, "Unknown"),
        "INVALID_REASON": invalid or "V",
        "INVALID_REASON_CAPTION": "Invalid" if invalid else "Valid",
        "CONCEPT_CODE": row["concept_code"],
        "DOMAIN_ID": row["domain_id"],
        "VOCABULARY_ID": row["vocabulary_id"],
        "CONCEPT_CLASS_ID": row["concept_class_id"],
    }
