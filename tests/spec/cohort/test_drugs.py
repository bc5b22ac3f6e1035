"""A drug list names the codes that it would miss."""

import pytest

from phenotype_lib.cohort import open_cohort
from phenotype_lib.library import Concept
from phenotype_lib.vocabulary.releases import add_vocabulary
from tests.support.cohorts import make_cohort, write_spec
from tests.support.events import make_dataset
from tests.support.exports import write_files
from tests.support.models import released_model

MISSED = {"NDC:00000000022", "NDC:00000000033", "drug:FUROSEMIDE20mg"}


@pytest.mark.parametrize(
    ("more", "expected"), [([], MISSED), (["drug:FURO*", "NDC:00000000022"], {"NDC:00000000033"})]
)
def test_codes_that_a_partial_map_left_behind(cli, tmp_path, more, expected):
    files = {
        "names.csv": "rxcui,drug_name\n4603,furosemide\n",
        "ndc.csv": "ndc,rxcui\n00000000011,310429\n00000000012,200801\n",
        "ingredients.csv": "rxcui_ingr,rxcui,rxcui_ingr_name\n4603,310429,furosemide\n"
        "4603,200801,furosemide\n",
    }
    add_vocabulary(cli.workspace, write_files(tmp_path / "map", files))
    make_dataset(cli.workspace, """
        patient_id | date       | code
        a          | 2020-01-01 | NDC:00000000011
        a          | 2020-01-01 | NDC:00000000012
        b          | 2020-01-01 | NDC:00000000022
        c          | 2020-01-01 | NDC:00000000033
        d          | 2020-01-01 | NDC:00000000044
        e          | 2020-01-01 | drug:FUROSEMIDE20mg
        f          | 2020-01-01 | ICD9CM:E944.4
    """, names="""
        code            | name
        NDC:00000000012 | Lasix
        NDC:00000000022 | Furosemide (oral)
        NDC:00000000033 | LASIX 40
        NDC:00000000044 | Isofurosemide
        ICD9CM:E944.4   | Adverse effect of furosemide
    """)  # fmt: skip
    spec = write_spec(tmp_path, include=[{"codes": ["RxNorm:4603", *more]}])
    assert set(cli.json("build", spec)["unmapped"]["include[1]"]) == expected
    assert "NDC:00000000033  LASIX 40" in cli.run("build", spec).stdout
    assert "FUROSEMIDE20mg" not in str(open_cohort(cli.workspace, "psych").summary())

    labels = "patient_id | label\n" + "\n".join(f"{n} | {i % 2}" for i, n in enumerate("abcdef"))
    cohort = make_cohort(cli.workspace, labels=labels)
    released_model(cli.workspace, cohort, [("loop", Concept(("RxNorm:4603",)), 1.0)])
    assert "bear the name of a drug in loop" in cli.run("library card psych").stdout
