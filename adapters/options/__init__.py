"""The options of each verb, for the command line, Python, HTTP and `[feeds]` alike."""
