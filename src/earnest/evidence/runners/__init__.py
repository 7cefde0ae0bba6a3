"""Runs a check and reads the result of each test, whichever runner the command ends up starting."""
