"""Takes issues to pull requests with coding agents, with evidence that it gathered itself."""
