"""Rules and fixes for one snapshot."""
