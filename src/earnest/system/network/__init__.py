"""The sandbox's private network: a namespace for each command, whose only way out is Earnest's proxy."""
