"""The tables. Each module here adds its own to `registry.TABLES`."""
