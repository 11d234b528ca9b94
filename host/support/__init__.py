"""Files, TOML, sections and their errors, statistics, and pages of plots."""
