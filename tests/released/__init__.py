"""What Synloom 0.1.0 (commit fd13467) gave and stored. ``write.py`` made the files here."""
