"""Goals. `tables` has their flows; it loads every step, which a reader does without."""
