"""Sampling, recordings and the cache."""
