"""Syntax trees of Python, JavaScript, TypeScript, Go and Rust. tree-sitter is imported at the first parse."""
