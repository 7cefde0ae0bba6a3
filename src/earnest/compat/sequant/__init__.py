"""sequant 2.11: its files and variables in, its run log and progress lines out."""
