"""The names of Redis keys."""


def key(*parts: str) -> str:
    """A key in the service's namespace. Only the last part may come from a user."""
    return ":".join(("toruscast", *parts))
