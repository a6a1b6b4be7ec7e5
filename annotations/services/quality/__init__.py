"""Audits, second opinions and automatic acceptance."""
