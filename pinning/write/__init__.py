"""Planning entries, and the gate that checks and commits them: the only way in."""
