"""From a seed to an approved version, by keyboard alone."""

from playwright.sync_api import expect

from phenotype_lib import library
from tests.support.browser import ALSO_IN_FIREFOX

pytestmark = ALSO_IN_FIREFOX

KEY_TOWARDS = """target => {
    if (target === document.activeElement) return null;
    const place = document.activeElement.compareDocumentPosition(target);
    return place & Node.DOCUMENT_POSITION_FOLLOWING ? "Tab" : "Shift+Tab";
}"""


def tab_to(page, target):
    page.bring_to_front()  # in Firefox, Enter presses no button of a window behind
    expect(target).to_be_visible()
    for _ in range(60):
        if not (key := target.evaluate(KEY_TOWARDS)):
            return
        page.keyboard.press(key)
    raise AssertionError(f"Tab does not reach {target}")


def press(page, role, name):
    tab_to(page, page.get_by_role(role, name=name, exact=True))
    page.keyboard.press("Enter")


def write(page, label, text):
    tab_to(page, page.get_by_label(label))
    page.keyboard.type(text)


def answer(page, key, said):
    """Press a key on the proposal in sight, and return its code."""
    proposal = page.get_by_role("region", name="Proposal")
    name, code = proposal.locator("h1").text_content(), proposal.locator("code").all_inner_texts()
    page.keyboard.press(key)
    expect(page.locator(".status")).to_have_text(f"Saved: {said} {name}")
    return code[0] if code else name


def curate(page):
    write(page, "Name the concept", "Worry")
    write(page, "Find a code", "anxiety sta")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Remove Anxiety state")).to_be_visible()
    press(page, "button", "Start curating")
    expect(page.locator(".rule")).to_contain_text("Worry: its code")
    expect(page.get_by_role("region", name="Proposal")).to_contain_text("Patients it would add")
    expect(page.get_by_role("list", name="Codes of the family")).to_be_visible()

    mistake = answer(page, "r", "rejected")
    page.keyboard.press("u")
    expect(page.locator(".status")).to_contain_text("undid")
    page.keyboard.press("w")
    page.keyboard.type("A sign, as a rule.\n")  # holds the letters of four answers
    assert answer(page, "a", "accepted") == mistake
    rejected = answer(page, "r", "rejected")
    answer(page, "s", "skipped")
    page.keyboard.press("g")
    page.keyboard.type("Panic\n")
    expect(page.get_by_role("button", name="Panic", exact=True)).to_be_visible()
    expect(page.get_by_role("img", name="Patients covered")).to_be_visible()
    expect(page.get_by_role("img", name="Validation AUC")).to_be_visible()
    return mistake, rejected


def hand_in(page, *unticked):
    page.keyboard.press("d")
    for name in unticked:
        tab_to(page, page.get_by_role("checkbox", name=name))
        page.keyboard.press("Space")
    press(page, "button", "Save to the library")
    expect(page.get_by_role("heading", level=1)).to_have_text("Worry In review")


def test_a_concept_is_curated_sent_back_mended_and_approved(service, visit):
    curator = visit(service, "carl", "/")
    expect(curator.get_by_role("list", name="Attrition")).to_contain_text("400")
    accepted, rejected = curate(curator)
    hand_in(curator, "Panic")
    expect(curator.get_by_role("button", name="Approve")).to_have_count(0)

    approver = visit(service, "anna", "/review")
    press(approver, "link", "Worry")
    expect(approver.get_by_role("row").filter(has_text=accepted)).to_contain_text("as a rule.")
    expect(approver.get_by_text("of 400 in the cohort")).to_be_visible()
    press(approver, "button", "Send back")
    expect(approver.get_by_text("Say what should change")).to_be_visible()
    write(approver, "needed to send it back", "Add insomnia.")
    press(approver, "button", "Send back")
    expect(approver.get_by_role("heading", level=1)).to_have_text("Worry Draft")

    curator.reload()
    expect(curator.get_by_text("anna sent it back: Add insomnia.")).to_be_visible()
    press(curator, "button", "Revise")
    press(curator, "button", "Start curating")
    expect(curator.get_by_role("list", name="Features")).to_contain_text(accepted)
    curator.keyboard.press("h")
    curator.keyboard.type("780.52\n")
    expect(curator.get_by_role("button", name="Remove Insomnia")).to_be_visible()
    press(curator, "button", "Add")
    expect(curator.locator(".status")).to_have_text("Saved: added 1 code")
    hand_in(curator)

    press(approver, "button", "Approve")  # on a page that still shows the first draft
    expect(approver.get_by_text("has changed since you read it")).to_be_visible()
    approver.reload()
    press(approver, "button", "Approve")
    expect(approver.get_by_text("Approved as version 1")).to_be_visible()

    version = library.get(service.workspace, "Worry@1")
    assert set(version.codes) == {"ICD9CM:300.00", accepted, "ICD9CM:780.52"}
    assert (
        library.CodeDecision(accepted, True, "A sign, as a rule.") in version.provenance.decisions
    )
    assert rejected in version.provenance.rejected
    assert (version.author, version.approver) == ("carl", "anna")


def test_a_round_of_ten_is_answered_without_waiting_and_becomes_a_model(service, visit):
    page = visit(service, "cleo", "/")
    press(page, "button", "Start the questions")
    expect(page.get_by_role("heading", name="Round 1")).to_be_visible()
    asked = page.locator(".round > li [role=group]")
    names = asked.evaluate_all("groups => groups.map(group => group.ariaLabel)")
    page.keyboard.type("3rlnsrrrrr")
    page.reload()
    expect(page.get_by_text("9 of 10 answered")).to_be_visible()
    page.keyboard.press("l")
    expect(page.get_by_role("heading", name="Round 2")).to_be_visible()
    given = [page.get_by_role("combobox", name=n, exact=True).input_value() for n in names]
    assert given == [
        "raises 3",
        "lowers 2",
        "not_relevant",
        "dont_know",
        *["raises 2"] * 5,
        "lowers 2",
    ]

    page.keyboard.press("d")
    page.keyboard.press("Control+a")
    page.keyboard.type("taught\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("taught In review")
    expect(page.get_by_text("What raises and lowers the odds")).to_be_visible()
