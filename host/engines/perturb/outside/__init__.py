"""Teaching an array of the user's own: an object in Python, or one on the FPGA's pins."""
