"""A discovery's stored state: its artifacts, gates and tickets, and how to read them."""
