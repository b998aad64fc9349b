"""Export coded files to the standards that other systems read, and upgrade them to a new release."""
