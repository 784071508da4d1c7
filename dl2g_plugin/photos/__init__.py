"""Files in and out, and batches of them."""
