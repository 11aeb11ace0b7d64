"""From a table's runs to a law, checked by a forecast, and to files that hold it.

Every front end makes two calls: `measuring.reading.measure`, and then `pipeline.find_law`.
"""
