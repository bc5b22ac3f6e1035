"""How definitions behave on data: whom they find, how that moves, and what charts say."""
