"""The shipped adapters, a module for each library."""
