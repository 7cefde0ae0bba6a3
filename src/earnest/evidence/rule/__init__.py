"""The rule that turns check runs into a verdict. It uses four trees: base, head and the two mixed ones."""
