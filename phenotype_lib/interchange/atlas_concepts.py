"""Between the concept ids of ATLAS cohorts and the workspace's codes, in both directions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, cast

from phenotype_lib.core.json_types import JsonObject
from phenotype_lib.core.text import some
from phenotype_lib.interchange.atlas import ADD_ATHENA, concept_json
from phenotype_lib.interchange.atlas_keys import UnsupportedError
from phenotype_lib.interchange.atlas_values import an_object, objects, whole
from phenotype_lib.library.provenance import OmopConcept
from phenotype_lib.vocabulary.omop import NO_CONCEPT, UNRESOLVED, Omop


class _Item(NamedTuple):
    concept_id: int
    excluded: bool
    descendants: bool
    mapped: bool

    @classmethod
    def of(cls, item: Mapping[str, object]) -> "_Item":
        flags = (bool(item.get(k)) for k in ("isExcluded", "includeDescendants", "includeMapped"))
        return cls(whole(an_object(item["concept"]), "CONCEPT_ID", most=2**63 - 1), *flags)


class VocabularyConcepts:
    """Resolves concept sets as Circe does. Each look-up scans the vocabulary, so `prepare` it
    with all the definitions that it will be asked about."""

    def __init__(self, omop: Omop) -> None:
        self.omop = omop
        self._codes, self._texts = {0: NO_CONCEPT}, {0: NO_CONCEPT}
        self._below: dict[int, list[int]] = {}
        self._mapped: dict[int, list[int]] = {}
        self._loaded: set[_Item] = set()
        self._sets: dict[tuple[_Item, ...], tuple[str, ...]] = {}

    def prepare(self, documents: Iterable[object]) -> None:
        self._load({item for document in documents for item in _items_in(document)})

    def codes_of(self, expression: Mapping[str, object]) -> tuple[str, ...]:
        items = tuple(map(_Item.of, objects(expression["items"])))
        if items not in self._sets:
            self._load(items)
            if gaps := list(self._gaps(items, expression)):
                raise _unresolved(gaps)
            included: set[int] = set()
            excluded: set[int] = set()
            for item in items:
                (excluded if item.excluded else included).update(self._ids(item))
            codes = (self._codes.get(id_) or f"{UNRESOLVED}:{id_}" for id_ in included - excluded)
            self._sets[items] = tuple(sorted(codes))
        return self._sets[items]

    def text_of(self, concept_id: int) -> str:
        self._load([_Item(concept_id, False, False, False)])
        if concept_id not in self._texts:
            raise _unresolved([f"concept {concept_id}"])
        return self._texts[concept_id]

    def _gaps(self, items: Sequence[_Item], expression: Mapping[str, object]) -> Iterator[str]:
        complete = self.omop.has_hierarchy, self.omop.has_maps
        for item, said in zip(items, objects(expression["items"]), strict=True):
            if item.concept_id not in self._codes:
                lacks = ""
            elif item.descendants and not complete[0]:
                lacks = "the descendants of "
            elif item.mapped and not complete[1]:
                lacks = "the codes mapped to "
            else:
                continue
            name = an_object(said["concept"]).get("CONCEPT_NAME") or "concept"
            yield f"{lacks}{name} ({item.concept_id})"

    def _family(self, item: _Item) -> list[int]:
        below = self._below.get(item.concept_id, ()) if item.descendants else ()
        return [item.concept_id, *below]

    def _ids(self, item: _Item) -> list[int]:
        family = self._family(item)
        if not item.mapped:
            return family
        return family + [source for id_ in family for source in self._mapped.get(id_, ())]

    def _load(self, items: Iterable[_Item]) -> None:
        if not (new := set(items) - self._loaded):
            return
        self._below |= self.omop.below({item.concept_id for item in new if item.descendants})
        if targets := {id_ for item in new if item.mapped for id_ in self._family(item)}:
            self._mapped |= self.omop.mapped_to(targets)
        rows = self.omop.coded({id_ for item in new for id_ in self._ids(item)})
        self._codes.update(rows.select("concept_id", "code").iter_rows())
        self._texts.update(rows.select("concept_id", "text").iter_rows())
        self._loaded |= new


def concept_rows(omop: Omop, codes: Sequence[str]) -> list[JsonObject]:
    """ATLAS's `concept` for each code, unit or type."""
    ids = omop.ids_of_texts(codes)
    if lacking := [code for code in codes if code not in ids]:
        raise UnsupportedError(f"codes without an OMOP concept id ({some(lacking)}). {ADD_ATHENA}")
    known = omop.coded(ids.values())
    rows = {row["concept_id"]: row for row in known.to_dicts()}
    blank = dict.fromkeys(known.columns)
    found = (rows.get(ids[code], blank | {"concept_id": ids[code]}) for code in codes)
    return [concept_json(cast(OmopConcept, row), row["name"]) for row in found]


def _unresolved(gaps: Sequence[str]) -> UnsupportedError:
    return UnsupportedError(f"concepts that the vocabulary lacks: {some(gaps)}. {ADD_ATHENA}")


def _items_in(node: object) -> Iterator[_Item]:
    """What is malformed is passed over: the translator names it."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += node
        elif isinstance(node, dict):
            item = node if "concept" in node else {"concept": node}
            id_ = isinstance(item["concept"], dict) and item["concept"].get("CONCEPT_ID")
            if type(id_) is not int:
                waiting += node.values()
            elif 0 <= id_ < 2**63:
                yield _Item.of(item)
