"""Checking a stored record. Each of its fields is worked out again, or listed as unchecked."""
