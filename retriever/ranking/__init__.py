"""From the concepts that search found to an ordered, flagged answer."""
