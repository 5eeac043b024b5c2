"""What changed, the rules that need a baseline, and the verdict."""
