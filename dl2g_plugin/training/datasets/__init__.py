"""BasicSR datasets."""
