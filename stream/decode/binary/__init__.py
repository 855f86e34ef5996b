"""Avro and Protobuf to JSON text, which the JSON decoder then turns into columns.

Libraries build a Python object for each value, which costs many times what profiling does, and
put no bound on what a few bytes may expand to. So a schema is compiled to a `Plan`, a kernel
walks each message by it, and the tests hold the result to fastavro and protobuf.
"""
