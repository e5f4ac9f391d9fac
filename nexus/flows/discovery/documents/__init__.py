"""The form of each kind of artifact, and what its validator has to say."""
