"""A workspace on disk: where things lie, what they depend on, and how one is made."""
