"""Frontmatter, entries, trigger fields and eval sets."""
