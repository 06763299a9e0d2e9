"""Trains the network that the package ships. `python -m training --help` says how."""
