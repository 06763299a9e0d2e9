"""From tables of any format to a series or pairs."""
