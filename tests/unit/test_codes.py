import pytest

from phenotype_lib.core.codes import CodeError, canonical, expand, parse_entry, require_one_case
from phenotype_lib.core.errors import PhenoloopError


@pytest.mark.parametrize(
    ("system", "text", "code"),
    [
        ("icd9cm", "0389", "ICD9CM:038.9"),
        ("ICD-9-CM", "e8120", "ICD9CM:E812.0"),
        ("ICD10CM", "E8120", "ICD10CM:E81.20"),
        ("ICD9CM", "311", "ICD9CM:311"),
        ("ICD9Proc", "0117", "ICD9Proc:01.17"),
        ("ICD9Proc", "117", "ICD9Proc:11.7"),
        ("NDC", "0002-1433-80", "NDC:00002143380"),
        ("NDC", "50242-040-62", "NDC:50242004062"),
        ("NDC", "60574-4114-1", "NDC:60574411401"),
        ("HCPCS", "99213", "CPT4:99213"),
        ("word", "Crispy", "word:Crispy"),
    ],
)
def test_each_code_has_one_spelling(system, text, code):
    assert canonical(system, text) == code


@pytest.mark.parametrize(
    ("system", "text", "reason"),
    [
        ("ICD9CM", "38.9", "misplaced dot"),
        ("ICD9CM", "38", "lost zeros"),
        ("NDC", "1.23E+10", "turned into a number"),
        ("NDC", "0002143380", "ambiguous"),
        ("NDC", "0", "no code"),
        ("", "311", "no system"),
    ],
)
def test_damage_is_named_without_quoting_the_value(system, text, reason):
    with pytest.raises(CodeError, match=reason) as caught:
        canonical(system, text)
    assert text not in str(caught.value)


def test_patterns_match_with_or_without_their_dot():
    known = ["ICD9CM:250", "ICD9CM:250.00", "ICD9CM:250.01", "ICD9CM:250.10", "ICD9CM:296.21"]
    entries = map(parse_entry, ["icd9cm:250?0", "ICD9CM:2962*", "ICD9CM:311"])
    found = expand(entries, known)
    assert found.codes == ("ICD9CM:250.00", "ICD9CM:250.10", "ICD9CM:296.21")
    assert found.unmatched == ("ICD9CM:311",)


@pytest.mark.parametrize("entry", ["311", "ICD9CM:2*1"])
def test_a_system_is_never_guessed_and_a_star_only_ends(entry):
    with pytest.raises(PhenoloopError, match="Write SYSTEM:code"):
        parse_entry(entry)


def test_two_systems_may_not_differ_in_letter_case_alone():
    require_one_case(["LAB", "LAB", "word", "ICD9CM"], "the events")
    with pytest.raises(PhenoloopError, match="both LAB and lab in the events"):
        require_one_case(["lab", "word", "LAB"], "the events")
