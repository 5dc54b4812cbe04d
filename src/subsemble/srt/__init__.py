"""SRT's search for its tree: the split down to the start size, and the choice among sub-trees."""
