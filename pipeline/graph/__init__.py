"""The graph of words and documents that TextGCN learns on (Yao et al. 2019)."""
