"""The HTTP API and its web page: a thin layer over the Python interface."""
