"""Files to records, and elements to files."""
