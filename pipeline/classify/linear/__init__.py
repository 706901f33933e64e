"""The linear model: a one-vs-rest SVM on TF-IDF of hashed n-grams."""
