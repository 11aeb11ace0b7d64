"""The Your data tab, which finds the law behind a visitor's own files.

`layout` builds the components. `loading` reads the files, and `searching` finds and shows their
law. `tab` connects the events of the components to those two.
"""
