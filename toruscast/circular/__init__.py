"""Arithmetic and statistics on the circle, and the Möbius link."""
