"""Setting a repository up, and finding out why it does not work."""
