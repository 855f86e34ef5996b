"""The merge store: offsets, increments and merged profiles, in Redis or Valkey."""
