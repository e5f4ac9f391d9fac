"""What a person can do, each as one function: `operation(engine, actor, request)`.

The terminal, comments on the code host and the HTTP API only translate to and from these.
"""
