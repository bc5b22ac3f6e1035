"""Reads FHIR R4 ValueSets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from fhir.resources.R4B import valueset as fhir
from fhir.resources.R4B.domainresource import DomainResource
from fhir.resources.R4B.element import Element

from phenotype_lib.core.codes import WHO_ICD10, CodeError, parse_entry
from phenotype_lib.core.codes.uris import SYSTEM_OF_URI
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.text import some
from phenotype_lib.criteria import Count
from phenotype_lib.interchange.fhir_terms import EXTENSION, code_of, validated
from phenotype_lib.interchange.reading import ImportContext, paragraphs
from phenotype_lib.library.entries import Draft
from phenotype_lib.library.provenance import EXCLUDED, CodeDecision, Provenance
from phenotype_lib.library.wildcards import KnownCodes
from phenotype_lib.vocabulary import is_group

_Coding = fhir.ValueSetComposeIncludeConcept | fhir.ValueSetExpansionContains
_CUT_SHORT = ("valueset-toocostly", "valueset-unclosed")
_FIX = "Import a full expansion from a terminology server, or add the vocabulary."


def read_fhir(data: object, context: ImportContext) -> None:
    """One ValueSet, or those in a Bundle."""
    resources = [data]
    if isinstance(data, dict) and data.get("resourceType") == "Bundle":
        resources = _bundled(data.get("entry"), context)
    for resource in resources:
        if not _is_value_set(resource):
            raise PhenoloopError(f'{context.path.name} has no "resourceType": "ValueSet".')
        context.drafts.append(_draft(validated(resource, context.path.name), context))


def _is_value_set(resource: object) -> bool:
    return isinstance(resource, dict) and resource.get("resourceType") == "ValueSet"


def _bundled(entries: object, context: ImportContext) -> list[object]:
    entries = entries if isinstance(entries, list) else []
    resources = [entry.get("resource") for entry in entries if isinstance(entry, dict)]
    found: list[object] = list(filter(_is_value_set, resources))
    if others := len(entries) - len(found):
        context.notices.append(f"Entries of the Bundle that are no ValueSets, left out: {others}.")
    return found


@dataclass
class _Members:
    """The codes that one part of a ValueSet gives, and what it gives that cannot be resolved."""

    known: KnownCodes
    accepted: dict[str, str] = field(default_factory=dict)
    rejected: dict[str, str] = field(default_factory=dict)
    terms: dict[str, str] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)

    def expansion(self, expansion: fhir.ValueSetExpansion) -> "_Members":
        rows = list(_flattened(expansion))
        for row in rows:
            if row.code and not row.abstract:
                self.accepted |= self._listed(row.system or "", [row])
        if expansion.offset or (expansion.total or 0) > sum(bool(row.code) for row in rows):
            self.gaps.append(f"the other pages of the expansion ({len(rows):,} codes are here)")
        for mark in expansion.extension or ():
            if (kind := (mark.url or "").rpartition("/")[2]) in _CUT_SHORT and mark.valueBoolean:
                self.gaps.append(f"the rest of an expansion that is marked {kind}")
        return self

    def compose(self, compose: fhir.ValueSetCompose) -> "_Members":
        for part in compose.include:
            self.accepted |= self._selected(part)
        for part in compose.exclude or ():
            self.rejected |= self._selected(part)
        self.accepted = {c: why for c, why in self.accepted.items() if c not in self.rejected}
        return self

    def _selected(self, part: fhir.ValueSetComposeInclude) -> dict[str, str]:
        system = part.system or ""
        if part.valueSet:
            self.gaps += [f"the value set {url}" for url in part.valueSet]
        elif part.concept and part.filter:
            self.gaps.append(f"a part of {system} with both concepts and filters")
        elif part.concept:
            return self._listed(system, part.concept)
        elif part.filter:
            selections = [self._filtered(system, each) for each in part.filter]
            reason = " and ".join(f"{each.op} {each.value}" for each in part.filter)
            return dict.fromkeys(sorted(set.intersection(*selections)), reason)
        else:
            self.gaps.append(f"all codes of {system}")
        return {}

    def _listed(self, system: str, concepts: Iterable[_Coding]) -> dict[str, str]:
        found = {}
        for concept in concepts:
            if code := self._code(system, concept.code or ""):
                found[code] = "".join(_extensions(concept, "reason"))
                self.terms |= {code: concept.display} if concept.display else {}
        return found

    def _code(self, system: str, text: str) -> str | None:
        try:
            return code_of(system, text)
        except CodeError as error:
            self.gaps.append(f"{text} of {system or 'no system'} ({error})")
            return None

    def _filtered(self, system: str, rule: fhir.ValueSetComposeIncludeFilter) -> set[str]:
        op, value = rule.op, rule.value or ""
        if op == "in" and SYSTEM_OF_URI.get(system) == "SNOMED" and "," not in value:
            self.gaps.append(f"the members of the SNOMED reference set {value}")
            return set()
        if rule.property in ("concept", "code"):
            if op in ("=", "in"):
                return {code for text in value.split(",") if (code := self._code(system, text))}
            if op in ("is-a", "descendent-of"):
                top = self._code(system, value)
                if top and (below := self._below(top)) is not None:
                    return below | {top} if op == "is-a" else below - {top}
        self.gaps.append(f"the filter {rule.property} {op} {value} on {system}")
        return set()

    def _below(self, code: str) -> set[str] | None:
        """The code's descendants in its own system, or None if the hierarchy is not known."""
        vocabulary, system = self.known.vocabulary, code.partition(":")[0]
        omop = vocabulary.omop
        if system.startswith("ICD"):
            below = {c for c in vocabulary.descendants([code]) if not is_group(c)}
            is_known = bool(below or vocabulary.names([code]))
            # The data may hold codes that are newer than the vocabulary.
            below.update(self.known.matches(f"{code}*"))
            return below if is_known or (below and system != WHO_ICD10) else None
        if omop.has_hierarchy and (ids := omop.concept_ids([code])):
            codes = omop.concepts(omop.descendants(ids.values()))["code"]
            return {each for each in codes if each.startswith(f"{system}:")}
        return None


def _draft(resource: fhir.ValueSet, context: ImportContext) -> Draft:
    name = resource.title or resource.name or context.path.stem
    members = _members(resource, name, context)
    gaps = context.unresolved(name, members.gaps, _FIX)
    if resource.status == "retired":
        context.notices.append(f"The publisher of {name!r} has retired it.")
    concept = Count.of(
        tuple(members.accepted),
        next(_extensions(resource, "threshold"), 1),
        next(_extensions(resource, "unit"), "days"),
    )
    if next(_extensions(resource, "hash"), concept.hash) != concept.hash:
        context.notices.append(f"{name!r} was changed after its export: its hash differs.")
    source = "|".join(filter(None, (resource.url, resource.version)))
    provenance = Provenance(
        notes=paragraphs(resource.description, resource.purpose, resource.copyright, gaps),
        references=(*_extensions(resource, "reference"), *([source] if source else [])),
        patterns=tuple(map(parse_entry, _extensions(resource, "pattern"))),
        terms=members.terms,
        vocabulary=", ".join(_releases(resource)),
        tuned_for="".join(_extensions(resource, "tuned-for")),
        decisions=(
            *(CodeDecision(code, True, why) for code, why in members.accepted.items() if why),
            *(CodeDecision(code, False, why or EXCLUDED) for code, why in members.rejected.items()),
        ),
    )
    return Draft(name, concept, provenance)


def _members(resource: fhir.ValueSet, name: str, context: ImportContext) -> _Members:
    """The expansion, which is what the publisher resolved; else the rules that it came from."""
    known = context.known
    composed = resource.compose and _Members(known).compose(resource.compose)
    if not resource.expansion:
        return composed or _Members(known)
    expanded = _Members(known).expansion(resource.expansion)
    if not composed or composed.gaps:
        return expanded
    if expanded.gaps:
        return composed
    if differing := sorted(expanded.accepted.keys() ^ composed.accepted.keys()):
        context.notices.append(
            f"The expansion of {name!r} was used. Its compose disagrees on {some(differing)}."
        )
    accepted = {code: composed.accepted.get(code, "") for code in expanded.accepted}
    rejected = {code: why for code, why in composed.rejected.items() if code not in accepted}
    return _Members(known, accepted, rejected, composed.terms | expanded.terms)


def _releases(resource: fhir.ValueSet) -> list[str]:
    """The releases of the code systems that the publisher says it used."""
    parts = [
        *(resource.compose.include if resource.compose else ()),
        *(_flattened(resource.expansion) if resource.expansion else ()),
    ]
    stated = {(part.system or "", part.version) for part in parts if part.version}
    return sorted(f"{SYSTEM_OF_URI.get(uri, uri)} {version}" for uri, version in stated)


def _flattened(
    parent: fhir.ValueSetExpansion | fhir.ValueSetExpansionContains,
) -> Iterator[fhir.ValueSetExpansionContains]:
    for row in parent.contains or ():
        yield row
        yield from _flattened(row)


def _extensions(element: Element | DomainResource, name: str) -> Iterator[Any]:
    key = "valuePositiveInt" if name == "threshold" else "valueString"
    for extension in element.extension or ():
        if extension.url == EXTENSION + name:
            if (value := getattr(extension, key)) is None:
                raise PhenoloopError(f"The extension {EXTENSION}{name} needs a {key}.")
            yield value
