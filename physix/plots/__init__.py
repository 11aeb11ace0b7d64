"""Charts of records and findings, drawn as matplotlib figures for files or as SVG for the page."""
