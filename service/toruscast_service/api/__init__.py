"""The API process: every resource's routes, put together and served."""
