"""What every model is trained by: its interface, the trainer, seeds and folds, and saving."""
