"""Whole projects: settings, progress, archives, backups and upkeep."""
