"""Scoring candidates with boosted trees, and explaining the scores."""
