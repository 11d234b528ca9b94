"""Step 2: a device for each kind of measurement."""
