"""The REST API. Like the pages, it only calls services."""
