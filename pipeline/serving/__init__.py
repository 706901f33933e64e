"""Using a trained model: over a file, or behind HTTP."""
