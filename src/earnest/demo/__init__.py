"""A small repository, an issue for it, and a scripted agent that gets it wrong twice."""
