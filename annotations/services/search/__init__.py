"""Full-text search over the reading text, and tagging what it finds."""
