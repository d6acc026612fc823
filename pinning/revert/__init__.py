"""`revert`: a new run that takes back an earlier one."""
