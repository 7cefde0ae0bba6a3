"""One schema, from which flags, variables and TOML derive."""
