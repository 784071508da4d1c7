"""Finding and aligning faces, colour, and carrying a correction to full size."""
