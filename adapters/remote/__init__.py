"""A store that runs each verb in a `serve` process, and what the two ends have in common.

`verbs.py` reads from `PinStore`'s own signatures which verbs can run there and how each argument
travels, so a new verb or option needs no code here. `http/calls/` is the other end.
"""
