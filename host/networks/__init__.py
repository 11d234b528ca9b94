"""Trained networks from other tools, in floating point."""
