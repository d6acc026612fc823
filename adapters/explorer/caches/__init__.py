"""What the explorer works out about a whole store, in the background, and keeps."""
