"""A controller on an array outside the FPGA: behind its pins, or behind the host."""
