"""The code that runs on hosts: standard library only, Python 3.6, relative imports.

It is sent as source and imported from memory under another name, so it has no `__file__`.
"""
