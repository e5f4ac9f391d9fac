"""GitHub, on github.com or an Enterprise server."""
