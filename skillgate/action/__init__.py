"""The GitHub Action. `__main__.py` has its two commands, and `action.yml` the steps that call them."""
