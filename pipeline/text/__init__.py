"""Cleaning, sentences, jamo, tokenizers and the in-memory form of documents."""
