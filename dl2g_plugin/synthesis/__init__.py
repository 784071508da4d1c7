"""Renderers of training data: arrays and a random generator in, arrays out."""
