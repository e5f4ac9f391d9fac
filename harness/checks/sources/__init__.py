"""What the source files of Python, JavaScript, TypeScript, Go and Rust say about their tests."""
