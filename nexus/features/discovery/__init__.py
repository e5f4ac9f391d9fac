"""Discovery: from an idea to approved stories, and from those to a release."""
