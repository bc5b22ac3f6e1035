"""What a generative test must have made: each field of each node, and each key of the parser.

Both are read from the code, so a new one fails the test until the generator makes it.
"""

from dataclasses import fields

from phenotype_lib.core.documents import Document
from phenotype_lib.criteria import cohort_parser, cohorts, nodes, parser
from phenotype_lib.criteria.node import Node


def _names(kind):
    if issubclass(kind, Document):
        return list(kind.model_fields)
    return [field.name for field in fields(kind) if field.compare]


def _subclasses(base):
    return {kind for child in base.__subclasses__() for kind in (child, *_subclasses(child))}


def _declared():
    kinds = _subclasses(Node) | _subclasses(Document)
    ours = {kind for kind in kinds if kind.__module__.startswith(nodes.__package__)}
    return {kind for kind in ours if ours.isdisjoint(kind.__subclasses__())}


def made_in(value):
    """`Class.field` for all that a node or a parsed document sets, at any depth."""
    if isinstance(value, tuple | list):
        return set().union(*map(made_in, value))
    if isinstance(value, Document):
        names = value.model_fields_set
    elif isinstance(value, Node):
        names = [f.name for f in fields(value) if getattr(value, f.name) != f.default]
    else:
        return set()
    own = {f"{type(value).__name__}.{name}" for name in names}
    return own | made_in([getattr(value, name) for name in names])


def _every(kinds):
    return {f"{kind.__name__}.{name}" for kind in kinds for name in _names(kind)}


_OF_COHORTS = (cohorts.__name__, cohort_parser.__name__)
EVERYTHING = _every(_declared())
IN_RULES = _every(kind for kind in _declared() if kind.__module__ not in _OF_COHORTS)
assert _every([parser.RuleKeys, nodes.Count]) <= IN_RULES < EVERYTHING
