"""The ways in which a cohort's codes are alike, for curation, elicitation and diagnostics."""
