"""Gateware of the `graph` engine."""
