"""The dashboard: pages rendered from the journal, which a small script keeps current."""
