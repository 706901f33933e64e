"""The trainer and the layers that every neural model shares."""
