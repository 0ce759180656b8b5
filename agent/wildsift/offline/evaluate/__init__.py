"""Accuracy against labels used, on a labelled folder."""
