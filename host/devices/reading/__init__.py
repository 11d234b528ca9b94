"""Step 1: what was measured, from what the file states."""
