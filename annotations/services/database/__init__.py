"""Database helpers that know nothing of editions."""
