"""Stored suggestions, the models that make them, and whether they are out of date."""
