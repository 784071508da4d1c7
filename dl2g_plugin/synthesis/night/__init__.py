"""Night photos through a dirty lens and through a wiped one. Lengths are in picture sides, and 1 is white."""
