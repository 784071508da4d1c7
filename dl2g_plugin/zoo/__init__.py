"""The catalogue of models and the bundled weights."""
