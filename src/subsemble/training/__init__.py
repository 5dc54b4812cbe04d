"""All that exists only during a fit: cross-fitting, pilots, level-one data and stacking."""
