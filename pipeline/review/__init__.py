"""`munseo review`: the rows that a person should check or label, and their decisions."""
