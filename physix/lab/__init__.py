"""From a table's runs to a law, checked by a forecast, and to files that hold it.

`measurements.measure` and `pipeline.find_law` are the two calls that every front end makes.
"""
