"""What a changed model means for the elements that are stored."""
