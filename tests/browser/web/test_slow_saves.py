"""Input that races a save applies once, in order, to the question that was on the screen."""

import contextlib

import pytest
from playwright.sync_api import expect

from tests.support.service import ApiSession, ok


@contextlib.contextmanager
def slow_saves(page, status="Saved: "):
    """No decision reaches the server before the block ends."""
    held, waiting = [], True
    page.route("**/decisions", lambda route: held.append(route) if waiting else route.continue_())
    yield
    expect(page.locator(".status")).to_have_text("Saving…")
    waiting = False
    for route in held:
        route.continue_()
    expect(page.locator(".status")).to_contain_text(status)
    page.unroute_all()


def decisions(session):
    return [entry["decision"] for entry in session.log()]


@pytest.fixture
def curating(service, visit):
    session = ApiSession(service.client("cleo"))
    session.decide(action="start", concept="Worry", codes=["ICD9CM:300.00"])
    page = visit(service, "cleo", f"/curate/{session.id}")
    expect(page.get_by_label("Reason")).to_be_visible()
    return page, session


@pytest.fixture
def eliciting(service, visit):
    session = ApiSession(service.client("cleo"), kind="elicitation")
    page = visit(service, "cleo", f"/elicit/{session.id}")
    expect(page.get_by_text("0 of 10 answered")).to_be_visible()
    return page, session, ok(session.client.get(session.path))["questions"]


def answers(session):
    given = ok(session.client.get(session.path))["answered"]
    return {each["feature"]: (each["answer"], each["strength"]) for each in given}


def test_a_double_click_answers_once_and_what_follows_keeps_its_order(curating):
    page, session = curating
    box = page.locator(".answers").get_by_role("button", name="Reject").bounding_box()
    page.mouse.click(box["x"] + 9, box["y"] + 9)
    expect(page.locator(".status")).to_contain_text("Saved: rejected")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    seen = page.locator(".question").inner_text()
    with slow_saves(page, "Saved: undid"):
        page.get_by_role("button", name="Pin", exact=True).click()
        page.keyboard.type("aaru")
    log = decisions(session)
    assert [each["action"] for each in log] == ["start", "reject", "pin", "accept", "undo"]
    assert log[3]["code"] in seen.split()


def test_typing_and_ticks_outlast_a_save(curating):
    page, session = curating
    reason, threshold = page.get_by_label("Reason"), page.get_by_label("Threshold")
    with slow_saves(page):
        page.keyboard.type("swa rare ")
    page.keyboard.type("sign\n")
    tick = page.get_by_role("list", name="Codes of the family").get_by_role("checkbox").last
    with slow_saves(page):
        page.get_by_role("button", name="Pin", exact=True).click()
        tick.uncheck()
        threshold.fill("2")
    page.keyboard.type("5")
    expect(threshold).to_have_value("25")
    expect(tick).not_to_be_checked()
    expect(reason).to_have_value("a rare sign")
    with slow_saves(page):
        page.locator(".answers").get_by_role("button", name="Accept").click()
    assert [(each["action"], each.get("reason")) for each in decisions(session)[1:]] == [
        ("skip", None),
        ("pin", None),
        ("accept", "a rare sign"),
    ]


def test_after_a_conflict_a_reason_stays_but_goes_on_no_other_code(curating):
    page, session = curating
    with slow_saves(page, "and 1 step after it"):
        page.keyboard.type("wonly this one\nau")
        session.decide(action="reject", **session.view["proposal"]["subject"])
    expect(page.get_by_label("Reason")).to_have_value("only this one")
    expect(page.get_by_text("You wrote this for")).to_be_visible()
    with slow_saves(page):
        page.keyboard.press("s")
    assert [(each["action"], each.get("reason")) for each in decisions(session)[1:]] == [
        ("reject", None),
        ("skip", None),
    ]


def test_undo_takes_back_one_quick_answer_and_a_key_leaves_past_answers_alone(eliciting):
    page, session, questions = eliciting
    first, second, third = (each["feature"] for each in questions[:3])
    with slow_saves(page):
        page.keyboard.type("lu3rlllluuu")
        expect(page.get_by_text("2 of 10 answered")).to_be_visible()
    assert answers(session) == {first: ("raises", 3), second: ("lowers", 2)}
    with slow_saves(page):
        page.locator(".round > li").first.get_by_role("button", name="Raises").click()
        past = page.get_by_role("combobox", name=questions[1]["name"], exact=True)
        past.focus()
        past.select_option("lowers 1")
    expect(past).to_be_focused()
    with slow_saves(page):
        page.keyboard.press("r")
    assert answers(session) == {first: ("raises", 3), second: ("lowers", 1), third: ("raises", 2)}


def test_a_click_that_spans_the_end_of_a_save_counts(eliciting):
    page, session, _ = eliciting
    with slow_saves(page, "Sav"):
        page.keyboard.press("r")
        page.locator(".round > li").nth(1).get_by_role("button", name="Lowers").hover()
        page.mouse.down()
    page.wait_for_function("() => !sessionStorage.length")
    page.mouse.up()
    expect(page.locator(".decided select")).to_have_count(2)
    assert sorted(answers(session).values()) == [("lowers", 2), ("raises", 2)]
