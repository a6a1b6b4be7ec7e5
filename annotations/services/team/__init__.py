"""The team's work as a lead sees it."""
