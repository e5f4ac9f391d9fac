"""Declares the commands and their options, a module for each panel of `--help`. Implementations are imported lazily."""
