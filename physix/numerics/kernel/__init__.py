"""The compiled loops. They are compiled once, for all equations, which reach them as data."""
