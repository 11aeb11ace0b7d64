"""Pictures of records, drawn with matplotlib: whole figures for files, inline SVG for the page."""
