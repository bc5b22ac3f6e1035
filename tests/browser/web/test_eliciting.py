from playwright.sync_api import expect

from phenotype_lib.elicitation.cautions import NOT_HELPING


def test_the_page_and_the_card_say_when_the_answers_are_not_helping(service, visit):
    page = visit(service, "cleo", "/")
    page.get_by_role("button", name="Start the questions").click()
    expect(page.get_by_role("heading", name="Round 1")).to_be_visible()
    expect(page.get_by_text(NOT_HELPING)).to_have_count(0)
    page.keyboard.type("s" * 10)
    expect(page.get_by_text(NOT_HELPING)).to_be_visible()

    page.keyboard.press("d")
    page.keyboard.press("Control+a")
    page.keyboard.type("untaught\n")
    expect(page.get_by_text("AUROC with no answers")).to_be_visible()
    expect(page.get_by_text(NOT_HELPING)).to_be_visible()
