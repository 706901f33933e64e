"""The classifiers: a file per model, with its settings beside it."""
