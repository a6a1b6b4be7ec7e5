"""Accounts, memberships and permissions."""
