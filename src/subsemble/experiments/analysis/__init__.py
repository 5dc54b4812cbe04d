"""The tidy trials, and the statistics that tables and figures share."""
