"""Slow video for VSG (the paper's section 4)."""
