"""What the desktop can tell: the login session's state, the idle time and the display.

Any of these may be missing, and each part then says that it does not know.
"""
