"""Files and standard input, read a bounded piece at a time."""
