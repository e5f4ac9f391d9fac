"""What FORGE's six hooks do, on the worker's side of the socket."""
