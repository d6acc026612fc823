"""The options of each verb, for the command line, Python, HTTP and `[feeds]` alike.

`writes.py` and `reads.py` declare them. A new option is one entry there, and the code that uses it.
"""
