"""The same steps, driven by Temporal across machines."""
