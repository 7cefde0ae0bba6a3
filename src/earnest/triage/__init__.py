"""`earnest assess`: whether issues are fit to be worked on."""
