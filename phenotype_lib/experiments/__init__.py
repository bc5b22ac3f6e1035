"""The evaluation of the concept-curation paper, for any cohort and truth file."""
