"""File formats and folder layouts, each turned into tables of records."""
