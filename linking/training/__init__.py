"""Training the re-ranker on decisions."""
