"""The skills of one snapshot, each with its group and its eval set."""
