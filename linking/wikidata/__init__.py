"""Wikidata and Wikipedia: their dumps, their API, and how an item becomes an entity."""
