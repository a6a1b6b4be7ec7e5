"""Talking to Wikidata and to reconciliation clients."""
