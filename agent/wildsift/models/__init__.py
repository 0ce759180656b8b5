"""Fetch, verify and build the .tflite files that the recipes describe."""
