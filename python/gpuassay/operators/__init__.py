"""The group `operators`: what people do with a binding's arrays, held to NumPy.

`table` has an entry for each operation, `operands` draws and lays out what it works on, and `check` compares.
"""
