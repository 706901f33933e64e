"""The `titles` model: an LSTM pointer network, trained by teacher forcing and REINFORCE."""
