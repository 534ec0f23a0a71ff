"""The group `operators`: what people do with a binding's arrays, held to NumPy.

`table` has an entry for each operation, `samples` and `operands` draw and lay out what it works on, and `sample` runs
and compares. `narrow` and `huge` have the rows for the narrow floats, and for more than 2^32 elements.
"""
