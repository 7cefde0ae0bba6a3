"""What the command line and the Python API share, and the functions that `earnest` exports."""
