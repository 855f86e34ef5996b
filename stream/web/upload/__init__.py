"""The WhyLabs-compatible upload API, and pulling from a `files` sink."""
