"""Word vectors: training, importing, looking up and scoring them."""
