"""No write to a draft overwrites work that its user has not seen."""

import pickle
import re
from contextlib import suppress
from functools import partial

import pytest

from phenotype_lib import Phenoloop, library, review
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.interchange.imported_versions import adopt
from phenotype_lib.library import DraftConflictError, OnConflict, writes
from phenotype_lib.library.catalogue import all_drafts
from phenotype_lib.library.editing import edit
from phenotype_lib.review.diff import diff
from tests.integration.library.test_life_cycle import at_once
from tests.support.library import drafted, hospital_library, released
from tests.support.service import add_staff, entry_path, ok, serving

A, B, C, D = "ICD9CM:311", "ICD9CM:300.4", "ICD9CM:309.0", "ICD9CM:296.20"


@pytest.fixture
def imports(workspace, tmp_path):
    """Imports a list from a file named codes.csv."""

    def imported(user, *codes, **options):
        (path := tmp_path / "codes.csv").write_text("\n".join(["code", *codes]))
        [name] = Phenoloop(workspace.root, user=user).import_concepts(path, **options)
        return library.get_draft(workspace, name)

    return imported


def reasons(entry):
    return {each.code: (each.accepted, each.reason) for each in entry.provenance.decisions}


pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_an_import_repeats_only_its_users_own_unreviewed_list(workspace, imports):
    imports("ann", A, B)
    own = imports("ann", A, C)
    assert (own.codes, own.authors) == ((C, A), ("ann",))
    assert imports("bob", A, C) == own
    for user, codes in (("bob", [A, D]), ("ann", [D])):
        with pytest.raises(DraftConflictError, match="a draft by ann, with 2 codes"):
            imports(user, *codes)
    in_review = review.submit(workspace, "codes", user="ann")
    with pytest.raises(DraftConflictError, match="in review"):
        imports("ann", A, D)
    assert library.get_draft(workspace, "codes") == in_review
    review.approve(workspace, "codes", user="cat")
    with pytest.raises(DraftConflictError, match="version 1"):
        imports("bob", D)
    assert imports("bob", A, D).authors == ("bob",)


def test_an_import_can_merge_take_another_name_or_replace(workspace, imports):
    imports("ann", A, B, notes="Hers.")
    edit(workspace, "codes", user="ann", reject=[B], reason="too mild")
    assert imports("bob", B, C, name="mine").codes == (B, C)
    both = imports("bob", B, C, merge=True, notes="His.")
    assert (both.codes, both.authors) == ((C, A), ("ann", "bob"))
    assert (reasons(both)[B], both.provenance.notes) == ((False, "too mild"), "Hers.\n\nHis.")
    with pytest.raises(DraftConflictError):
        imports("bob", B, C)  # would undo the merge
    replaced = imports("cat", D, replace=True)
    assert (replaced.codes, replaced.authors, replaced.provenance.notes) == ((D,), ("cat",), "")


def test_an_answer_holds_only_for_the_draft_that_the_user_was_told_of(workspace, imports):
    imports("ann", A)
    with pytest.raises(DraftConflictError) as refused:
        imports("bob", A, B)
    [told] = pickle.loads(pickle.dumps(refused.value)).conflicts
    newer = edit(workspace, "codes", user="ann", add=[C])
    with pytest.raises(DraftConflictError, match="has changed since"):
        imports("bob", A, B, replace=True, seen=[told.hash])
    assert imports("bob", A, B, replace=True, seen=[newer.review_hash]).codes == (B, A)


def test_one_conflict_stops_all_of_a_file(workspace, cli, tmp_path):
    drafted(workspace, "b", [A], user="bob")
    (path := tmp_path / "two.csv").write_text(f"concept,code\na,{A}\nb,{B}")
    assert "--merge" in cli.error("library import", path)
    assert [line.name for line in library.list_entries(workspace)] == ["b"]


def test_a_pattern_imported_again_keeps_rejections_and_reasons(workspace, imports):
    imports("ann", "ICD10CM:E11*")
    edit(workspace, "codes", user="ann", reject=["ICD10CM:E11.9"], reason="vague")
    edit(workspace, "codes", user="ann", add=["ICD10CM:E11.65"], reason="common here")
    edit(workspace, "codes", user="ann", add=["ICD10CM:E11.65"], reject=["ICD10CM:E11.9"])
    again = imports("bob", "ICD10CM:E11*", A, replace=True)
    assert "ICD10CM:E11.9" not in again.codes
    assert reasons(again)["ICD10CM:E11.9"] == (False, "vague")
    assert reasons(again)["ICD10CM:E11.65"] == (True, "common here")
    assert again.authors == ("ann", "bob")  # her reasons are in it, so she may not approve it


def test_a_model_replaces_only_its_users_own_fit_and_credits_its_maker(workspace):
    hospital_library(workspace)
    ann, bob = (Phenoloop(workspace.root, user=user) for user in ("ann", "bob"))
    ann.fit("psych", concepts=["anxiety"])
    ann.fit("psych", concepts=["insomnia"])
    hers = library.get_draft(workspace, "psych")
    elicited = ann.elicit("psych", features=5)
    for write in (lambda: bob.fit("psych", concepts=["anxiety"]), elicited.save):
        with pytest.raises(DraftConflictError) as refused:
            write()
        assert refused.value.choices == ["rename", "replace"]
    assert library.get_draft(workspace, "psych") == hers
    elicited.save(replace=True)
    with pytest.raises(DraftConflictError):
        ann.fit("psych", concepts=["anxiety"])
    bob.fit("psych", concepts=["anxiety"], replace=True)
    assert review.approve(workspace, "psych", user="cat").authors == ("bob",)


def test_an_edit_of_a_version_merges_only_what_it_changed(workspace):
    released(workspace, "x", [A, B])
    edit(workspace, "x", user="bob", reject=[B], threshold=2, notes="Narrower.")
    with pytest.raises(DraftConflictError, match="already has a draft by bob"):
        edit(workspace, "x@1", user="cat", add=[C])
    both = edit(workspace, "x@1", user="cat", add=[C], on_conflict=OnConflict(merge=True))
    assert (both.codes, both.definition.least) == ((C, A), 2)
    assert (both.provenance.notes, both.authors) == ("Narrower.", ("bob", "cat"))


def test_an_edit_spares_notes_and_changes_that_its_user_did_not_read(workspace):
    read = drafted(workspace, "x", [A], notes="Hers.")
    with pytest.raises(DraftConflictError):
        edit(workspace, "x", user="bob", notes="His.")
    edit(workspace, "x", user="bob", notes="His.", expected_hash=read.review_hash)
    with pytest.raises(DraftConflictError, match="has changed since"):
        edit(workspace, "x", user="ann", add=[B], expected_hash=read.review_hash)


def test_a_draft_is_discarded_by_its_only_author_or_by_its_hash(workspace, cli):
    old = drafted(workspace, "x", [A], user="bob")
    new = edit(workspace, "x", user="bob", notes="Later.")
    assert f"--hash {new.review_hash[:8]}" in cli.error("library discard x")
    with pytest.raises(DraftConflictError, match="has changed since"):
        library.discard_draft(workspace, "x", user="bob", expected_hash=old.review_hash)
    cli.json("library discard x --hash", new.review_hash[:8])
    assert library.list_entries(workspace) == []


@pytest.mark.parametrize("names", [("ab", "ab", "ab", "ab"), ("ab", "Ab", "aB", "AB")])
def test_of_concurrent_first_drafts_one_is_saved(any_workspace, names):
    def save(name, code, own):
        with suppress(PhenoloopError):
            return library.save_draft(own, name, library.Concept((code,)), user=code)

    library.list_entries(any_workspace)
    jobs = [partial(save, *pair) for pair in zip(names, (A, B, C, D), strict=True)]
    [saved] = filter(None, at_once(any_workspace, jobs))
    assert all_drafts(any_workspace) == [saved]


def test_the_api_lists_a_conflict_and_takes_the_answer(workspace):
    add_staff(workspace)
    old = drafted(workspace, "x", [A], user="cleo")
    new = edit(workspace, "x", user="cleo", add=[B])
    with serving(workspace) as service:
        carl, path = service.client("carl"), entry_path("x")
        for refused in (
            carl.delete(path),
            carl.delete(path, params={"hash": old.review_hash}),
            carl.patch(path, json={"add": [C], "hash": old.review_hash}),
        ):
            assert refused.status_code == 409
            assert [each["hash"] for each in refused.json()["conflicts"]] == [new.review_hash]
        answer = {"merge": True, "seen": [new.review_hash]}
        ok(carl.patch(path, json={"add": [C], "hash": old.review_hash} | answer))
    assert library.get_draft(workspace, "x").codes == (B, C, A)


@pytest.mark.parametrize("name", ["Insomnia", "INSOMNIA", "insomnia."])
def test_a_new_name_must_not_look_like_another(workspace, name):
    released(workspace, "insomnia", [A])
    with pytest.raises(PhenoloopError, match="differ only in case"):
        drafted(workspace, name, [B])
    assert len(library.list_entries(workspace)) == 1


def test_two_spellings_that_a_library_already_has_stay_usable(workspace, tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(writes, "name_key", str)
        versions = [released(workspace, name, [A]) for name in ("insomnia", "Insomnia")]
    for name in ("insomnia", "Insomnia"):
        edit(workspace, name, user="ann", add=[B])
        assert review.approve(workspace, name, user="bob").ref == f"{name}@2"
    other = type(workspace)(tmp_path / "other")
    assert adopt(other, [(each, {}) for each in versions], user="ann") == versions


def test_a_draft_is_compared_with_the_version_in_use(workspace):
    released(workspace, "x", [A])
    released(workspace, "x", [A, B])
    review.deprecate(workspace, "x@2", user="bob", reason="Too wide.")
    edit(workspace, "x@1", user="ann", add=[C])
    found = diff(workspace, "x")
    assert (found["before"], found["removed"]) == ("x@1", [])
    review.approve(workspace, "x", user="bob")
    assert [diff(workspace, ref)["before"] for ref in ("x@2", "x@3")] == ["x@1", "x@1"]


def test_lists_from_a_published_site_are_imported_under_names_of_their_own(
    workspace, cli, tmp_path
):
    released(workspace, "low mood v1.2", [A])
    released(workspace, "low mood v1.3", [A, B])
    cli.json("library publish", site := tmp_path / "site")
    other = Phenoloop(tmp_path / "other")
    for page in site.glob("entries/*/1/index.html"):
        [link] = re.findall(r'href="[^"]*/([^"/]+\.csv)"', page.read_text())
        assert (page.parent / link).read_bytes() == (page.parent / "codes.csv").read_bytes()
        other.import_concepts(page.parent / link)
    assert sorted(other.library()["size"]) == [1, 2]
