"""Retrospectives: a coach reads the journal, and proposes lessons for a person to approve."""
