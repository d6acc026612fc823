"""`checkpoint` and `prove`: a signed root over all versions, and the path from one to it."""
