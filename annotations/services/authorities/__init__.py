"""Talking to Wikidata, to other authority files, and to reconciliation clients."""
