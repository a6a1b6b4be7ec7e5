"""Texts and names as tables."""
