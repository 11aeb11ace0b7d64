"""Reading a laboratory file as it was saved. This package knows files, and no physics.

A file passes through three stages, which `document` starts:

1. Bytes become sheets of text cells: `decoding`, `delimited` and `logs` for text, `workbooks` for
   spreadsheets, and `nested_data` for JSON and MATLAB.
2. Sheets become tables of named numeric columns: `table_reader`, with `cells` and `layout`.
3. A table is split into runs, each with a time: `time_column` and `runs`.
"""
