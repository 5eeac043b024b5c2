"""Ranking skills by their trigger fields, with no model."""
