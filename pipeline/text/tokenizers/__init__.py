"""Tokenizers: a file each, and a table of them."""
