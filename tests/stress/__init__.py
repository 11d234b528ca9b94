"""Differential benches on arbitrary settings and state, and the long campaigns that use them."""
