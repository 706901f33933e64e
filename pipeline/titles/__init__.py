"""Title generation: Cho and Kim (2020), with copying, beam search and readable output."""
