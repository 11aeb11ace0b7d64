"""The expression tree, its reader and printers, the comparison of forms, and units."""
