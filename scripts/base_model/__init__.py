"""Making the re-ranker that ships."""
