"""Bindings in any language: programs that answer the protocol of docs/binding-protocol.md.

`connection` carries the messages, `arrays` stands for the program's arrays in Python, and `adapter` is the Binding.
"""
