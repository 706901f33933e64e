"""The search for a model's best settings."""
