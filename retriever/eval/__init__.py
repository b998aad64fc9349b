"""Score an index against coded data, compare systems across datasets, and report the results."""
