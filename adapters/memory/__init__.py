"""A backend that lives and dies with the process."""
