"""BasicSR models, one for each stage."""
