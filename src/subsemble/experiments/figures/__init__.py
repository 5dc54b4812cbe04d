"""The figures. Each module here adds its own to `registry.FIGURES`."""
