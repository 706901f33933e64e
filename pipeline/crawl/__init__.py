"""The news crawler and its store."""
