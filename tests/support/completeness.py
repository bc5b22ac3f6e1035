"""What a generative test must have made: each field of each node, and each key of the parser.

Both are read from the code, so a new one fails the tests of the general engine until
`random_criteria` makes it. The generators of plain rules answer for the part that is listed here.
"""

from dataclasses import fields

from phenotype_lib.core.documents import Document
from phenotype_lib.criteria import cohort_parser, nodes
from phenotype_lib.criteria.node import Node


def _name(kind, field):
    """After the class that declares it first."""
    owner = next(
        each for each in reversed(kind.__mro__) if field in vars(each).get("__annotations__", ())
    )
    return f"{owner.__name__}.{field}"


def _names(kind):
    if issubclass(kind, Document):
        return list(kind.model_fields)
    return [field.name for field in fields(kind) if field.compare]


def _subclasses(base):
    return {kind for child in base.__subclasses__() for kind in (child, *_subclasses(child))}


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
    return {_name(type(value), name) for name in names} | made_in(
        [getattr(value, n) for n in names]
    )


def _listed(**kinds):
    return {f"{kind}.{name}" for kind, names in kinds.items() for name in names.split()}


def _whole(*kinds):
    return {name for name in _DECLARED if name.partition(".")[0] in kinds}


assert cohort_parser.CohortKeys in _subclasses(Document)
_DECLARED = {
    _name(kind, name)
    for kind in _subclasses(Node) | _subclasses(Document)
    if kind.__module__.startswith(nodes.__package__)
    for name in _names(kind)
}
IN_RULES = _listed(
    Events="codes",
    Count="events least most unit days",
    Age="least most",
    Sex="sex",
    Group="parts least most days",
    _CodeKeys="codes concept",
    _WindowKeys="days",
    RuleKeys="all any none age sex min_count max_count unit name",
)
"""Plain rules, which the array kernel and the count matrix answer too."""
IN_COHORTS = IN_RULES | _whole("PatientFile", "Outcome", "_FeatureKeys") - {"_FeatureKeys.codes"}
IN_COHORTS |= _listed(
    Index="pick match date rolling table",
    _IndexKeys="first last date table rolling column encoding date_format cohort_id keep",
)
IN_COHORTS |= _whole("CohortDefinition", "DefinitionKeys", "_OutcomeKeys") - _listed(
    CohortDefinition="exit matrix_codes", DefinitionKeys="exit base", _OutcomeKeys="rule"
)
_TIMED = _listed(Outcome="horizon", PatientFile="time_column", _OutcomeKeys="horizon time_column")
"""No generator makes a time to event. `test_follow_up` has hand-worked answers for it."""
IN_COHORTS -= _TIMED
IN_GENERAL = _DECLARED - IN_COHORTS - _TIMED - {"DefinitionKeys.base"}
"""`definition: NAME` makes no node of its own."""
assert IN_COHORTS <= _DECLARED
