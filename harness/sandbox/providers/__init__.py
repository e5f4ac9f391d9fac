"""The sandbox providers (bubblewrap, Docker, Coder) and the parts that they share."""
