"""From the tables of a file to the measurements that a law is sought for.

`reading.py` is the entry point. It finds the runs, gives each column a role and a symbol, reads the
rows, and returns `Measurements`.
"""
