"""The summaries of a column, each computed for many columns at once.

A slot is one column of one profile. A sketch lives in a `Ragged` array, with a run of items per
slot, and its module compacts the runs. Raw values are just runs that have not been compacted
yet, and merging is laying runs end to end: so one function both builds and merges.
"""
