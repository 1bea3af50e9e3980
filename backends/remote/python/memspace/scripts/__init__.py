"""Writes a failure as a script that needs only the library and NumPy, and tries it."""
