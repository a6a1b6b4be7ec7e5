"""A project's documents."""
