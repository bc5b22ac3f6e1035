"""Clinician-in-the-loop EHR phenotyping."""

from phenotype_lib.privacy import silence

silence()
