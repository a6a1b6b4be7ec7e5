"""Writing a project out as an edition's files."""
