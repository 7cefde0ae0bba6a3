"""What a change did to its tests, read from their text: which are new, moved or weakened."""
