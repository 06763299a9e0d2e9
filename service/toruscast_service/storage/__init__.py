"""Redis as a store: transactions, collections of records, and chunks of rows."""
