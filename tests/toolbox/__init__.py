"""What the tests of the tool catalogue share: a package index, samples and a sandbox."""
