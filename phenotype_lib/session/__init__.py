"""What curation and elicitation share: the decision log, resume and undo."""
