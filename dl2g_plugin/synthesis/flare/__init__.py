"""The PBFG renderer: glare by diffraction, ghosts by ray tracing, and training pairs made from them."""
