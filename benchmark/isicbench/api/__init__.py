"""The Python API, with a module for each command. The command line is a thin layer over it."""
