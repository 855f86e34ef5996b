"""What `fabricate` reads and writes."""
