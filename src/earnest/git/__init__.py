"""Repositories, worktrees, commits and rebases, through the git program."""
