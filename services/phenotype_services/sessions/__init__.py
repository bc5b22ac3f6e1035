"""Sessions hosted in Ray actors."""
