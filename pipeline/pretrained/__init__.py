"""Pretrained Hugging Face models: finding, opening and checking them, and the cache of their vectors."""
