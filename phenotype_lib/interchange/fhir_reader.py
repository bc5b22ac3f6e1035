"""Reads FHIR R4 ValueSets."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from phenotype_lib.core.codes import CodeError, parse_entry
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.text import some
from phenotype_lib.criteria import Count
from phenotype_lib.interchange.fhir_terms import EXTENSION, code_of, validated
from phenotype_lib.interchange.reading import ImportContext, paragraphs
from phenotype_lib.library.entries import Draft
from phenotype_lib.library.provenance import EXCLUDED, CodeDecision, Provenance
from phenotype_lib.sources.fhir_systems import SYSTEM_OF_URI
from phenotype_lib.vocabulary import Vocabulary, is_group

Json = dict[str, Any]
_FIX = "Import a full expansion from a terminology server, or add the vocabulary."


def read_fhir(data: Any, reading: ImportContext) -> None:
    """One ValueSet, or those in a Bundle."""
    is_bundle = isinstance(data, dict) and data.get("resourceType") == "Bundle"
    for resource in _bundled(data, reading) if is_bundle else [data]:
        if not _is_value_set(resource):
            raise PhenoloopError(f'{reading.path.name} has no "resourceType": "ValueSet".')
        checked = validated(resource, reading.path.name).model_dump(mode="json")
        reading.drafts.append(_draft(checked, reading))


def _is_value_set(resource: Any) -> bool:
    return isinstance(resource, dict) and resource.get("resourceType") == "ValueSet"


def _bundled(bundle: Json, reading: ImportContext) -> list[Json]:
    entries = bundle["entry"] if isinstance(bundle.get("entry"), list) else []
    resources = [entry.get("resource") for entry in entries if isinstance(entry, dict)]
    found: list[Any] = list(filter(_is_value_set, resources))
    if others := len(entries) - len(found):
        reading.notices.append(f"Entries of the Bundle that are no ValueSets, left out: {others}.")
    return found


@dataclass
class _Members:
    """The codes that one part of a ValueSet gives, and what it gives that cannot be resolved."""

    vocabulary: Vocabulary
    accepted: dict[str, str] = field(default_factory=dict)
    rejected: dict[str, str] = field(default_factory=dict)
    terms: dict[str, str] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)

    def expansion(self, expansion: Json) -> "_Members":
        rows = list(_flattened(expansion))
        for row in rows:
            if "code" in row and not row.get("abstract"):
                self.accepted |= self._listed(row.get("system", ""), [row])
        total = expansion.get("total", 0)
        if expansion.get("offset") or total > sum("code" in row for row in rows):
            self.gaps.append(f"the other pages of the expansion ({len(rows):,} codes are here)")
        return self

    def compose(self, compose: Json) -> "_Members":
        for part in compose["include"]:
            self.accepted |= self._selected(part)
        for part in compose.get("exclude", []):
            self.rejected |= self._selected(part)
        self.accepted = {c: why for c, why in self.accepted.items() if c not in self.rejected}
        return self

    def _selected(self, part: Json) -> dict[str, str]:
        system = part.get("system", "")
        if "valueSet" in part:
            self.gaps += [f"the value set {url}" for url in part["valueSet"]]
        elif "concept" in part and "filter" in part:
            self.gaps.append(f"a part of {system} with both concepts and filters")
        elif "concept" in part:
            return self._listed(system, part["concept"])
        elif "filter" in part:
            selections = [self._filtered(system, each) for each in part["filter"]]
            reason = " and ".join(f"{each['op']} {each['value']}" for each in part["filter"])
            return dict.fromkeys(sorted(set.intersection(*selections)), reason)
        else:
            self.gaps.append(f"all codes of {system}")
        return {}

    def _listed(self, system: str, concepts: list[Json]) -> dict[str, str]:
        found = {}
        for concept in concepts:
            try:
                code = code_of(system, concept["code"])
            except CodeError as error:
                self.gaps.append(f"{concept['code']} of {system or 'no system'} ({error})")
                continue
            found[code] = "".join(_extensions(concept, "reason"))
            self.terms |= {code: concept["display"]} if "display" in concept else {}
        return found

    def _filtered(self, system: str, given: Json) -> set[str]:
        op, value = given["op"], given["value"]
        if given["property"] in ("concept", "code"):
            if op in ("=", "in"):
                return set(self._listed(system, [{"code": code} for code in value.split(",")]))
            if op in ("is-a", "descendent-of"):
                top = next(iter(self._listed(system, [{"code": value}])), None)
                if top and (below := self._below(top)) is not None:
                    return below | {top} if op == "is-a" else below - {top}
        self.gaps.append(f"the filter {given['property']} {op} {value} on {system}")
        return set()

    def _below(self, code: str) -> set[str] | None:
        """The code's descendants in its own system, or None if the hierarchy is not known."""
        omop, system = self.vocabulary.omop, code.partition(":")[0]
        if system.startswith("ICD"):
            below = {c for c in self.vocabulary.descendants([code]) if not is_group(c)}
            return below if below or self.vocabulary.names([code]) else None
        if omop.has_hierarchy and (ids := omop.concept_ids([code])):
            codes = omop.concepts(omop.descendants(ids.values()))["code"]
            return {each for each in codes if each.startswith(f"{system}:")}
        return None


def _draft(resource: Json, reading: ImportContext) -> Draft:
    name = resource.get("title") or resource.get("name") or reading.path.stem
    members = _members(resource, name, reading)
    gaps = reading.unresolved(name, members.gaps, _FIX)
    if resource.get("status") == "retired":
        reading.notices.append(f"The publisher of {name!r} has retired it.")
    concept = Count.of(
        tuple(members.accepted),
        next(_extensions(resource, "threshold"), 1),
        next(_extensions(resource, "unit"), "days"),
    )
    if next(_extensions(resource, "hash"), concept.hash) != concept.hash:
        reading.notices.append(f"{name!r} was changed after its export: its hash differs.")
    source = "|".join(filter(None, (resource.get("url"), resource.get("version"))))
    provenance = Provenance(
        notes=paragraphs(*map(resource.get, ("description", "purpose", "copyright")), gaps),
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


def _members(resource: Json, name: str, reading: ImportContext) -> _Members:
    """The expansion, which is what the publisher resolved; else the rules that it came from."""
    vocabulary = reading.known.vocabulary
    composed = "compose" in resource and _Members(vocabulary).compose(resource["compose"])
    if "expansion" not in resource:
        return composed or _Members(vocabulary)
    expanded = _Members(vocabulary).expansion(resource["expansion"])
    if not composed or composed.gaps:
        return expanded
    if expanded.gaps:
        return composed
    if differing := sorted(expanded.accepted.keys() ^ composed.accepted.keys()):
        reading.notices.append(
            f"The expansion of {name!r} was used. Its compose disagrees on {some(differing)}."
        )
    accepted = {code: composed.accepted.get(code, "") for code in expanded.accepted}
    rejected = {code: why for code, why in composed.rejected.items() if code not in accepted}
    return _Members(vocabulary, accepted, rejected, composed.terms | expanded.terms)


def _releases(resource: Json) -> list[str]:
    """The releases of the code systems that the publisher says it used."""
    parts = [
        *resource.get("compose", {}).get("include", []),
        *_flattened(resource.get("expansion", {})),
    ]
    stated = {(part.get("system", ""), part["version"]) for part in parts if "version" in part}
    return sorted(f"{SYSTEM_OF_URI.get(uri, uri)} {version}" for uri, version in stated)


def _flattened(parent: Json) -> Iterator[Json]:
    for row in parent.get("contains", []):
        yield row
        yield from _flattened(row)


def _extensions(element: Json, name: str) -> Iterator[Any]:
    key = "valuePositiveInt" if name == "threshold" else "valueString"
    for extension in element.get("extension", []):
        if extension["url"] == EXTENSION + name:
            if key not in extension:
                raise PhenoloopError(f"The extension {EXTENSION}{name} needs a {key}.")
            yield extension[key]
