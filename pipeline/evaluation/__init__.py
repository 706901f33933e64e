"""`munseo evaluate`: the scores of a stored model on a labelled file."""
