"""From an idea to stories, and from those to a release. `tables` has the flow."""
