"""From a file's runs and the user's choices to the measurements that a law is sought for."""

from physix.lab.measuring.measurements import Measurements, measure, read_measurements
from physix.lab.measuring.options import Selection

__all__ = ["Measurements", "Selection", "measure", "read_measurements"]
