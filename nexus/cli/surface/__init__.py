"""The commands and their options, a file for each panel of `--help`.

Each loads its code only when it is called.
"""
