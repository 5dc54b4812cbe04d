"""The CART implementation shared by the SRT partition and the tree-based learners."""
