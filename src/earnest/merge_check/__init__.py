"""`earnest merge`: whether delivered branches are safe together. It moves none of them, nor their base."""
