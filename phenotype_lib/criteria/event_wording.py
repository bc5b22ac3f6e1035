"""Which events a criterion is about, in words."""

import re

from phenotype_lib.core.text import some
from phenotype_lib.criteria.events import Between, Events, OneOf, visit_words

_NUMBERS = {
    "low": "a lower limit of normal",
    "high": "an upper limit of normal",
    "value_less_low": "a value less its lower limit of normal",
    "value_less_high": "a value less its upper limit of normal",
    "supply": "a days' supply",
    "length": "a length in days",
}
_BOUNDS = {"least": "at least", "above": "above", "most": "at most", "below": "below"}
_PHRASES = {
    Between("value_less_high", above=0): "above normal",
    Between("value_less_high", most=0): "not above normal",
    Between("value_less_low", below=0): "below normal",
    Between("value_less_low", least=0): "not below normal",
    Between("position", 1, 1): "in the principal position",
    Between("position", 2): "in a secondary position",
}


def events_text(events: Events, codes: str = "") -> str:
    """All but `having`. `codes` stands for its list.

    >>> high = Between("value", 6.5, unit="%"), OneOf("visit_type", ("Visit:OP",))
    >>> events_text(Events(("LOINC:4548-4",), where=high))
    'LOINC:4548-4 with a value of at least 6.5 %, in an outpatient visit'
    >>> events_text(Events((), domain="visit", any_code=True, where=high[1:]))
    'any outpatient visit'
    """
    domain = (events.domain or "").replace("_", " ")
    where = list(map(filter_text, events.where))
    if events.any_code:
        kind = next((each for each in where if re.fullmatch("in an .* visit", each)), None)
        if kind and domain == "visit" and not events.first_ever:
            where.remove(kind)
            domain = kind.removeprefix("in an ")
        text = f"{'' if events.first_ever else 'any '}{domain}"
    else:
        text = f"{domain} {codes or _listed(events.codes)}".strip()
    if events.source is not None:
        text += f" recorded as {_listed(events.source)}"
    if events.without:
        text += f" except {_listed(events.without)}"
    for end, day in (("from", events.starts_on), ("until", events.ends_on)):
        text += f", taken {end} {day} if it includes that day" if day else ""
    if events.first_ever:
        text = f"the first ever {text}{', if' * bool(events.where)}"
    return f"{text} {', '.join(where)}".strip()


def filter_text(test: Between | OneOf) -> str:
    if isinstance(test, OneOf):
        words = visit_words(test.values) if test.field == "visit_type" else ()
        if words and not any(":" in word for word in words):
            return f"in {'a visit other than ' * test.outside}an {' or '.join(words)} visit"
        listed = some(test.values, limit=3) or "none"
        return f"with the {test.field.replace('_', ' ')} {'not ' * test.outside}{listed}"
    if test in _PHRASES:
        return _PHRASES[test]
    bounds = " or ".join(map(_bounds, (test, *test.otherwise)))
    if "_over_" in test.field:
        limit = "lower" if test.field.endswith("low") else "upper"
        return f"with a value {bounds} times its {limit} limit of normal"
    return f"with {_NUMBERS.get(test.field, f'a {test.field}')} {bounds}"


def _bounds(test: Between) -> str:
    given = {word: getattr(test, key) for key, word in _BOUNDS.items()}
    said = {word: f"{bound:.12g}" for word, bound in given.items() if bound is not None}
    text = " and ".join(f"{word} {bound}" for word, bound in said.items())
    if list(said) == ["at least", "at most"]:
        text = " to ".join(dict.fromkeys(said.values()))
    start = "not " if test.outside else "" if text.startswith(("above", "below")) else "of "
    return f"{start}{text} {test.unit or ''}".strip()


def _listed(codes: tuple[str, ...]) -> str:
    return some(codes, limit=3) or "no code"
