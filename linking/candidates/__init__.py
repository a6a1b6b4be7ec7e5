"""Finding candidates in the knowledge base, the project and the document."""
