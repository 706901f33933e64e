"""TextGCN (Yao et al. 2019)."""
