"""From bytes to tables of headed columns: a module for each format."""
