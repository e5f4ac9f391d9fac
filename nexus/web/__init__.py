"""What `serve` answers over HTTP: the board, its API, metrics, health and webhooks."""
