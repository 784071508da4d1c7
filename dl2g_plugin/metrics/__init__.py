"""Scores of a result against its ground truth."""
