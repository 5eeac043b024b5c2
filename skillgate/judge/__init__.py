"""Pure functions: which runs are wanted next, and the verdict."""
