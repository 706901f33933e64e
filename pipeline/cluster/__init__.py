"""Work on more than one machine: Ray for tasks, and torch DDP for training."""
