"""Runs by their key: from the cache, else from the agent, under its control and its limits."""
