"""The library as a notebook uses it: frames, arrays and keywords in, and frames out."""
