"""Child processes, locks, the sandbox and redaction."""
