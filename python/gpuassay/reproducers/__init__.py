"""From a failure of a binding's arrays to a script that its makers can run.

`specimen` says what can be reduced, `reduction` is both ends of the loop, and `script` writes the smallest form, with
the library's calls that `transcriber` reads from the adapter's source.
"""
