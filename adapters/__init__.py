"""The outside world, with a folder for each subject."""
