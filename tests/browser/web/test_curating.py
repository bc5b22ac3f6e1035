"""The Curate page when things go wrong, and its thresholds."""

import pytest
from playwright.sync_api import expect

from tests.support.service import ApiSession, ok

DECISIONS = "**/decisions"


@pytest.fixture(scope="module")
def session(service):
    started = ApiSession(service.client("cleo"))
    started.decide(action="start", concept="Worry", codes=["ICD9CM:300.00"])
    return started


@pytest.fixture
def page(service, visit, session):
    opened = visit(service, "cleo", f"/curate/{session.id}")
    expect(opened.locator(".status")).to_have_text("All decisions saved")
    return opened


def actions_since(session, before):
    return [entry["decision"]["action"] for entry in session.log()[len(before) :]]


def test_an_answer_without_a_connection_waits_and_then_counts_once(page, session):
    before = session.log()
    page.context.set_offline(True)
    page.keyboard.type("rrr")
    expect(page.locator(".status")).to_have_text("Not saved yet")
    assert session.log() == before
    page.context.set_offline(False)
    expect(page.locator(".status")).to_contain_text("Saved: rejected")
    assert actions_since(session, before) == ["reject"]


@pytest.mark.parametrize("arrived", [False, True])
def test_a_reload_neither_loses_nor_repeats_an_answer_in_flight(page, session, arrived):
    def lose(route):
        if arrived:
            route.fetch()
        route.abort()

    before = session.log()
    page.route(DECISIONS, lose)
    page.keyboard.press("s")
    expect(page.locator(".status")).to_have_text("Not saved yet")
    assert actions_since(session, before) == ["skip"] * arrived
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.locator(".status")).to_have_text("Not saved yet")
    page.unroute_all(behavior="wait")
    expect(page.locator(".status")).to_contain_text("Saved: skipped")
    assert actions_since(session, before) == ["skip"]


def test_a_second_tab_cannot_overwrite_the_first_and_catches_up(page, session):
    before, other = session.log(), page.context.new_page()
    other.goto(page.url)
    expect(other.locator(".status")).to_have_text("All decisions saved")
    page.keyboard.press("a")
    expect(page.locator(".status")).to_contain_text("Saved: accepted")
    other.keyboard.press("r")
    expect(other.get_by_text("moved on in another window")).to_be_visible()
    expect(other.locator(".status")).to_contain_text("Not saved: rejected")
    expect(other.locator("h1")).to_have_text(page.locator("h1").text_content())
    assert actions_since(session, before) == ["accept"]


def test_an_answer_outlasts_the_end_of_a_sign_in(page, session, service):
    before = session.log()
    page.context.clear_cookies()
    page.keyboard.press("s")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.request.get(service.link("cleo"))
    page.reload()
    expect(page.locator(".status")).to_contain_text("Saved: skipped")
    assert actions_since(session, before) == ["skip"]


def test_a_past_decision_can_be_changed_and_the_next_question_comes_back_into_sight(page):
    features, seed = page.get_by_role("list", name="Features"), "Anxiety state, unspecified"
    page.keyboard.press("a")
    expect(page.locator(".status")).to_contain_text("Saved: accepted")
    page.get_by_role("button", name=f"Reject {seed}").click()
    expect(features).not_to_contain_text(seed)
    page.get_by_role("button", name=f"Accept {seed}").click()
    expect(features).to_contain_text(seed)
    page.set_viewport_size({"width": 1366, "height": 600})
    page.evaluate("scrollTo(0, 9999)")
    page.keyboard.press("s")
    expect(page.locator(".status")).to_contain_text("Saved: skipped")
    expect(page.locator("h1")).to_be_in_viewport()


def test_a_threshold_change_is_shown_and_can_be_pinned(page, session):
    session.view = ok(session.client.get(session.path))
    session.decide(action="accept", concept="Worry", threshold=2)
    page.reload()
    expect(page.get_by_text("The threshold of Worry went from 1 to 2.")).to_be_visible()
    expect(page.locator(".rule > strong")).to_contain_text("(on 2 or more days)")
    page.get_by_role("button", name="Pin at 1").click()
    expect(page.locator(".rule > strong")).not_to_contain_text("or more days")
    expect(page.get_by_text("Pinned", exact=True)).to_be_visible()
    expect(page.get_by_text("went from")).to_have_count(0)
    page.get_by_role("button", name="Unpin").click()
    expect(page.get_by_text("Pinned", exact=True)).to_have_count(0)


def test_a_family_is_unticked_in_part_and_the_tree_decides_the_rest(service, visit):
    session = ApiSession(service.client("cleo"))
    session.decide(action="start", concept="Nerves", codes=["ICD9CM:300.00", "ICD9CM:300.01"])
    page = visit(service, "cleo", f"/curate/{session.id}")
    page.get_by_role("list", name="Codes of the family").get_by_role("checkbox").last.uncheck()
    page.keyboard.press("f")
    expect(page.locator(".status")).to_contain_text("Saved: accepted the family")
    assert len(session.log()[-1]["decision"]["unticked"]) == 1
    page.keyboard.press("t")
    expect(page.get_by_role("dialog")).to_contain_text("ICD10CM:F41")
    page.get_by_role("button", name="Accept the ticked, reject the rest").click()
    expect(page.get_by_role("list", name="Features")).to_contain_text("ICD10CM:F41.9")
    page.keyboard.press("t")
    expect(page.get_by_text("Every one of them is decided.")).to_be_visible()
