"""What all routes share: access, bodies, errors, paging, caching and helper processes."""
