"""From the tables of a file to the measurements that a law is sought for."""
