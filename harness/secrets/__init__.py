"""Find secrets before they leave. None is ever shown, stored or tried out."""
