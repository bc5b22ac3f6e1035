"""Sessions in the terminal: `loop` is what all kinds share, and a screen is one kind's part."""
