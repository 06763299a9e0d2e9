"""The models, and how they are fitted and chosen."""
