"""`best`: the best classifier that fits a time budget."""
