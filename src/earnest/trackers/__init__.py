"""Where issues come from: files and forges."""
