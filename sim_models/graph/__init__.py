"""Golden model of trained networks on programmed devices."""
