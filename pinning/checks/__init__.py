"""What a change must satisfy before it is committed."""
