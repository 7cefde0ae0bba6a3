"""Takes labelled issues, and looks after their pull requests until a person merges or closes them."""
