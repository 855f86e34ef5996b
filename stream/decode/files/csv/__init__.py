"""CSV and TSV. Cells are bare text, so the whole file is read once before any is given a type."""
