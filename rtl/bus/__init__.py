"""An engine behind a processor's bus, and its streams as AXI-Stream."""
