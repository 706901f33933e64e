"""Predicting with a trained model. It imports no torch, MLflow, DVC, scikit-learn or matplotlib.

A model that needs only arrays is scored here. A network plugs in through its class in `classify` or `titles`.
"""
