"""What unlabelled text holds: its groups, their keywords, and how a few answers spread through it."""
