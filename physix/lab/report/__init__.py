"""A finding for people: quantities with units, tables, text and exported files."""
