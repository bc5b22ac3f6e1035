"""Writing a rule or a cohort: its document, its wording and its counts, before it is stored."""
