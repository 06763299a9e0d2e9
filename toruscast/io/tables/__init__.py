"""What every format is reduced to: headings, and the cells under them."""
