"""Reading an edition's files into a project."""
