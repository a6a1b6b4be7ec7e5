"""Finding names in untagged text."""
