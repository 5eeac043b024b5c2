"""Git, read-only snapshots, and writing files."""
