"""Title generation: what every title model shares, and its evaluation."""
