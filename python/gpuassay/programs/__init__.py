"""`generated/array`: programs of several operations, through any binding.

`moves` makes steps of the table's rows, and `draw` chooses among them. `model` has NumPy's results, and says which
steps are defined. `execution` runs them through the binding, and `program` is what is reduced and written down.
"""
