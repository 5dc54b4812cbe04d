"""Get a table from its source, and prepare it for the trials."""
