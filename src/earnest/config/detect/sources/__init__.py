"""One reader for each kind of file in which a project says how it is tested. Each gives jobs."""
