"""One file a command: parse, call, print. `main.py` imports only the one that is called.

The commands share `options.py`, `output.py` and `spending.py`. `hook.py` has what differs when git is the caller.
"""
