"""Recording decisions, and undoing them."""
