"""Looking back: a coach reads the journal, and proposes lessons that a person decides on."""
