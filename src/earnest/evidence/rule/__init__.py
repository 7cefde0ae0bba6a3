"""The rule that turns the runs of a change's checks in four trees into a verdict."""
