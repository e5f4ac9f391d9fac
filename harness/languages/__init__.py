"""What the platform knows about programming languages: a package for each, and what they share."""
