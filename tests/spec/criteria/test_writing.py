"""Any definition can be written as YAML, and reads back with the same hash."""

import json
import tarfile
from contextlib import suppress
from random import Random

from phenotype_lib.core.documents import parse
from phenotype_lib.criteria import Count, Group
from phenotype_lib.criteria.cohort_parser import DefinitionKeys
from phenotype_lib.criteria.parser import RuleKeys
from phenotype_lib.criteria.wording import outline
from phenotype_lib.criteria.writer import document_of, yaml_of
from phenotype_lib.interchange.atlas_cohort_reader import UnsupportedError, translate
from phenotype_lib.tables.documents import load_yaml
from tests.support.completeness import IN_GENERAL, made_in
from tests.support.random_criteria import random_cohort


def test_generated_cohorts_survive_a_file(tmp_path):
    random, made, file = Random(0), set(), tmp_path / "cohort.yaml"
    for _ in range(250):
        cohort = random_cohort(random)
        file.write_text(yaml_of(cohort))
        keys = parse(DefinitionKeys, load_yaml(file).value, file, lookup=None)
        assert keys.definition().hash == cohort.hash, file.read_text()
        assert all(line.strip() and "None" not in line for line in outline(cohort))
        made |= made_in([keys, cohort])
    assert not IN_GENERAL - made


class FirstConcepts:
    """The shape of a definition does not depend on a vocabulary."""

    def codes_of(self, expression):
        return tuple(self.text_of(i["concept"]["CONCEPT_ID"]) for i in expression["items"][:2])

    def text_of(self, concept_id):
        return f"OMOP:{concept_id}"


def test_the_ohdsi_library_can_be_written(public_data):
    cohorts = []
    with tarfile.open(public_data / "ohdsi_library" / "definitions.tar.xz") as archive:
        for file in (each for each in archive if each.name.endswith(".json")):
            with suppress(UnsupportedError):
                said = json.load(archive.extractfile(file))
                cohorts.append(translate(said, file.name, FirstConcepts()))
    assert len(cohorts) >= 872
    for cohort in cohorts:
        again = parse(DefinitionKeys, document_of(cohort), lookup=None).definition()
        assert again.hash == cohort.hash, cohort.name


def test_library_versions_are_written_by_name():
    asthma = Count.of(["ICD9CM:493.90"], 2, label="asthma@1")
    known = {"asthma@1": asthma, "adult@2": Group.of([asthma], age=(18, None), label="adult@2")}
    written = {"any": [{"concept": "asthma@1", "min_count": 3}, {"concept": "adult@2"}]}
    rule = parse(RuleKeys, written, lookup=known.get).criterion()
    assert document_of(rule, known.get) == written
    assert parse(RuleKeys, document_of(rule), lookup=None).criterion().hash == rule.hash
