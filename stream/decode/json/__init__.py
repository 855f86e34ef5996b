"""JSON straight to columns.

The columnar readers in libraries need one type per column, and silently change what does not
fit; going through Python objects costs more than all the rest of profiling. So kernels do it,
and the tests hold them to the standard library's `json`.
"""
