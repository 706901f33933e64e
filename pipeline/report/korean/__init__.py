"""The Korean of the messages that other stages write, by their ids. Each file has a dict `KOREAN`."""
