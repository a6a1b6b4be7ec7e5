"""Scoring links against a gold standard."""
