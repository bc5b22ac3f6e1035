"""A synthetic cohort shaped like the Psych data of the concept-curation paper."""
