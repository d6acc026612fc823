"""The outside world, a subfolder each, and the wiring of a project."""
