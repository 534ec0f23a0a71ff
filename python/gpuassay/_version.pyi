# CMake writes the module, with the version of its project().

__version__: str
