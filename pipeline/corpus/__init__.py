"""Reading users' files, and preparing them as a data set."""
