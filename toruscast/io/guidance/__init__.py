"""Weather models' runs, from columns and from files."""
