"""Rules written in YAML, over the library's approved concepts and rules."""

from dataclasses import replace
from pathlib import Path

from phenotype_lib.errors import PhenoloopError
from phenotype_lib.features.conditions import counts_in
from phenotype_lib.features.definitions import condition_of
from phenotype_lib.features.ranges import read_range, require_common_days
from phenotype_lib.library.catalogue import get
from phenotype_lib.library.definitions import GROUPS, SEXES, Concept, Rule
from phenotype_lib.library.entries import Draft, Provenance
from phenotype_lib.tables.documents import Node, load_yaml
from phenotype_lib.workspace import Workspace

MAX_DEPTH = 20
MAX_PARTS = 1_000
_CONDITIONS = (*GROUPS, "days", "age", "sex")
_SEX_WORDS = {"female": "F", "male": "M"}


def read_rules(workspace: Workspace, path: Path) -> list[Draft]:
    """One rule, or a list of them."""
    return [_RuleReader(workspace).draft(node) for node in load_yaml(path).items()]


class _RuleReader:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.uses: list[str] = []
        self.parts = 0

    def draft(self, node: Node) -> Draft:
        node.keys(required=["name"], optional=[*_CONDITIONS, "notes", "references"])
        rule = self._rule(node, depth=1)
        provenance = Provenance(
            notes=node["notes"].text("").strip(),
            references=tuple(node["references"].texts()),
            uses=tuple(dict.fromkeys(self.uses)),
        )
        return Draft(node["name"].text(), rule, provenance)

    def _rule(self, node: Node, depth: int) -> Rule:
        if depth > MAX_DEPTH:
            node.fail(f"is nested more than {MAX_DEPTH} deep.")
        if not any(node[key].items() for key in _CONDITIONS if key != "days"):
            node.fail("needs at least one of: all, any, none, age, sex.")
        for key in GROUPS:
            if node[key] and not node[key].items():
                node[key].fail("needs at least one concept or rule.")
        groups = {
            key: tuple(self._part(item, depth) for item in node[key].items()) for key in GROUPS
        }
        sex = node["sex"].choice([*SEXES, *_SEX_WORDS]) if node["sex"] else ""
        rule = Rule(
            groups["all"],
            groups["any"],
            groups["none"],
            days=read_range(node["days"]),
            age=read_range(node["age"], minimum=0),
            sex=_SEX_WORDS.get(sex, sex) or None,
        )
        condition = condition_of(rule)
        if node["days"] and not counts_in(condition):
            node["days"].fail("has no meaning for age and sex. Leave it out.")
        require_common_days(node, condition)
        return rule

    def _part(self, node: Node, depth: int) -> Concept | Rule:
        if isinstance(node.value, dict):
            return self._rule(node.keys(optional=_CONDITIONS), depth + 1)
        ref = node.text()
        try:
            entry = get(self.workspace, ref)
            part = replace(entry.phenotype, label=entry.ref)
        except PhenoloopError as error:
            node.fail(f"cannot be used. {error}")
        if entry.version is None:
            node.fail("names a draft. A rule pins approved versions: approve it first.")
        self.parts += len(list(part.walk())) if isinstance(part, Rule) else 1
        if self.parts > MAX_PARTS:
            node.fail(f"gives the rule more than {MAX_PARTS:,} parts.")
        self.uses.append(entry.ref)
        return part
