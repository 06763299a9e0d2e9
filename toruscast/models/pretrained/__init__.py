"""A network trained on many stations, on which a station's own fit builds."""
