"""Reading measurements, fitting devices to them, and device files."""
