"""Readers and writers of editions. Plain Python: nothing here imports Django."""
