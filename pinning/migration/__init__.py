"""`schema diff` and `migrate`: what a changed model means for the stored elements."""
