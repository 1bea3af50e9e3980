"""An executable specification of accelerator memory. docs/python.md describes this package.

pytest imports it in every run, for its plugin, so it imports nothing large until that is used.
"""
