"""Gateware of the node rule, which perturbs the hidden neurons and not the devices."""
