"""Two snapshots in; changed skills and groups, renames and new findings out."""
