"""Samples of records. No I/O.

A strategy gives each record a rank, by a seeded hash, and a sample is the records of lowest rank.
The lowest of two samples are the lowest of all that both have seen, so merging adds no bias.
"""
