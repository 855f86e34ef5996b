"""One typed, validated config. Each section has a file."""
