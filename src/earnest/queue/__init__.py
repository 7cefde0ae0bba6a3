"""One job over many items: a predicate decides what is done, and a branch remembers it."""
