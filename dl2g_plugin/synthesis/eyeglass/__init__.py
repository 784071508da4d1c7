"""Eyeglass frames, their reflections and the camera that records them."""
