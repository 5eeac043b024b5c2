"""A skill as agents read it: frontmatter, entry, trigger fields, group."""
