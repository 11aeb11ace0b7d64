"""Reading a laboratory file as it was saved. It knows files, and no physics.

`document` turns bytes into sheets of text, through `delimited`, `logs`, or
`containers`. `table` turns sheets into tables of named columns, and `runs` finds their runs.
"""
