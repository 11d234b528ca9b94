"""An engine or one of its blocks, as a folder that needs no Python."""
