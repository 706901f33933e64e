"""The requests that a served model answers: their log, and what the pipeline learns from it."""
