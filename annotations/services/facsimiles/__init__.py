"""The images of the manuscript, beside its text."""
