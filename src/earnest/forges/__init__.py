"""The Forge protocol, and its clients for GitHub, GitLab and Gitea."""
