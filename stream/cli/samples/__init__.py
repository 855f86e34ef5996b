"""What the `sample` command does with stored datasets and with files."""
