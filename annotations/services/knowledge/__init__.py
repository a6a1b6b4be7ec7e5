"""The knowledge base, and requests to look things up in Wikidata."""
