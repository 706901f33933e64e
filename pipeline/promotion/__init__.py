"""Whether a new version of a model, the challenger, takes the champion's place."""
