"""An elicitation session in the terminal: a round of features, answered one by one."""

from collections.abc import Iterator, Sequence
from functools import partial

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.elicitation.answers import STRENGTHS, ExpertAnswer
from phenotype_lib.elicitation.view_records import Question, View
from phenotype_services.cli.common import table
from phenotype_services.cli.terminal.loop import Action, Terminal

_REPLIES = {"r": "raises", "l": "lowers", "n": "not_relevant", "k": "dont_know"}
_LABELS = {"r": "raises", "l": "lowers", "n": "not relevant", "k": "don't know"}
_METRICS = {"r2": "R²", "auc": "AUC"}
_GRADES = ", ".join(f"{grade} {words}" for grade, words in STRENGTHS.items())


class ElicitationScreen:
    def text(self, view: View) -> str:
        return "\n".join(_lines(view))

    def actions(self, terminal: Terminal) -> Sequence[Action]:
        actions = []
        if question := _open_question(terminal.view):
            answer = partial(_answer, terminal, "answer", question)
            actions = [Action(key, label, partial(answer, key)) for key, label in _LABELS.items()]
        actions.append(Action("f", "find a feature", partial(_find, terminal)))
        if answered := terminal.view["answered"]:
            actions.append(Action("c", "change an answer", lambda _: _pick(terminal, answered)))
        return [*actions, Action("w", "weights", lambda _: terminal.say(_weights(terminal.view)))]


def _open_question(view: View) -> Question | None:
    return next((each for each in view["questions"] if each["answer"] is None), None)


def _lines(view: View) -> Iterator[str]:
    question = _open_question(view)
    yield f"Outcome: {view['predicts']}"
    if not view["answered"]:
        yield f"{view['training_patients']:,} training patients, {view['features']:,} features."
        if view["rare_codes"]:
            yield f"{view['rare_codes']:,} codes are below min_patients, and left out."
        yield f"r and l take a strength ({_GRADES}), as in: r 3\n"
    yield f"Round {view['round']}. Answers so far: {len(view['answered'])}.\n{_validation(view)}"
    yield from view["cautions"]
    if question is None:
        yield "Every feature has an answer."
        return
    for each in view["questions"]:
        yield f"  {'→' if each is question else ' '} {_named(each)}  {_said(each)}".rstrip()
    target = "the chance of the outcome" if view["outcome"] == "binary" else "the outcome"
    yield f"\n{_named(question)}: does it raise or lower {target}?"
    yield f"  Training patients who have it: {question['patients']:,}.\n  {question['reason']}"


def _validation(view: View) -> str:
    figures = view["validation"]
    if figures["now"] is None:
        return "The validation part is too small to score."
    return (
        f"{_METRICS[figures['metric']]} on {figures['patients']:,} validation patients: "
        f"{figures['now']:.3f} (with no answers: {figures['before']:.3f})."
    )


def _named(feature: Question) -> str:
    name, key = feature["name"], feature["feature"]
    if feature["kind"] != "code":
        return f"{name} ({feature['kind']})"
    return key if key.partition(":")[2] == name or key == name else f"{name} ({key})"


def _said(feature: Question) -> str:
    return (
        f"[{ExpertAnswer(feature['answer'], feature['strength'] or 2)}]"
        if feature["answer"]
        else ""
    )


def _answer(terminal: Terminal, action: str, feature: Question, key: str, strength: str) -> None:
    if key not in _REPLIES:
        raise PhenoloopError(f"Answer with one of {', '.join(_REPLIES)}.")
    answer: dict[str, str | int] = {"feature": feature["feature"], "answer": _REPLIES[key]}
    if strength:
        if key not in ("r", "l") or strength not in map(str, STRENGTHS):
            raise PhenoloopError(f"Only r and l take a strength: {_GRADES}.")
        answer["strength"] = int(strength)
    terminal.decide({"action": action, "answers": [answer]})


def _find(terminal: Terminal, text: str) -> None:
    found = terminal.query("search", text=text or terminal.ask("Name or code:"))
    if not found:
        raise PhenoloopError("No feature of this session matches.")
    _pick(terminal, found)


def _pick(terminal: Terminal, features: Sequence[Question]) -> None:
    numbered = {str(number): each for number, each in enumerate(features, 1)}
    terminal.say(
        "\n".join(f"{n:>4}  {_named(f)}  {_said(f)}".rstrip() for n, f in numbered.items())
    )
    typed = terminal.ask("Number and answer, as in `1 r 3` (Enter goes back):").lower()
    if not typed:
        return
    number, key, strength = [*typed.split(maxsplit=2), "", ""][:3]
    if number not in numbered:
        raise PhenoloopError(f"Begin with a number from 1 to {len(features)}.")
    _answer(terminal, "volunteer", numbered[number], key, strength)


def _weights(view: View) -> str:
    unit = "log odds" if view["outcome"] == "binary" else "weight"
    rows = [(w["weight"], w["low"], w["high"], _named(w), _said(w)) for w in view["weights"]]
    return table((unit, "95% from", "to", "feature", "your answer"), rows)
