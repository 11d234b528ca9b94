"""Each engine's keys, jobs, test vectors, plots and assessment plan, and their register."""
