"""Rules written in YAML, over codes and the library's approved concepts and rules."""

from dataclasses import replace
from pathlib import Path

from phenotype_lib.core.documents import Items, parse
from phenotype_lib.criteria import Group
from phenotype_lib.criteria.parser import RuleKeys
from phenotype_lib.criteria.trees import labels_in
from phenotype_lib.library.catalogue import lookup_in
from phenotype_lib.library.entries import Draft
from phenotype_lib.library.provenance import Provenance
from phenotype_lib.tables.documents import load_yaml
from phenotype_lib.workspace import Workspace


class _NamedRule(RuleKeys):
    name: str
    notes: str = ""
    references: Items[str] = ()

    def draft(self) -> Draft:
        rule = replace(self.criterion(), name="")
        if not isinstance(rule, Group) or rule.label:
            rule = Group((rule,))
        provenance = Provenance(self.notes.strip(), self.references, uses=labels_in(rule))
        return Draft(self.name, rule, provenance)


def rule_draft(workspace: Workspace, document: object) -> Draft:
    return parse(_NamedRule, document, lookup=lookup_in(workspace)).draft()


def read_rules(workspace: Workspace, path: Path) -> list[Draft]:
    """One rule, or a list of them."""
    document = load_yaml(path)
    rules = parse(Items[_NamedRule], document.value, document.file, lookup=lookup_in(workspace))
    return [rule.draft() for rule in rules]
