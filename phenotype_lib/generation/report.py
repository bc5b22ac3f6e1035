"""What `generate` says of its work. The counts are exact, so it is private."""

from typing_extensions import TypedDict

from phenotype_lib.cohort.report import AttritionStep
from phenotype_lib.core.records import Counted, Episodes, Number


class GeneratedCohort(TypedDict):
    cohort_definition_id: Number
    name: str
    patients: Counted
    episodes: Episodes
    attrition: list[AttritionStep]


class Refusal(TypedDict):
    name: str
    reason: str


class DatasetUsed(TypedDict):
    name: str
    revision: Number
    hash: str


class GenerateManifest(TypedDict):
    dataset: DatasetUsed
    vocabulary: str
    cohorts: list[GeneratedCohort]
    refused: list[Refusal]
    warnings: list[str]
    files: list[str]
