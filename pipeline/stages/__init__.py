"""The DVC stages. Each one loads, calls and saves."""
