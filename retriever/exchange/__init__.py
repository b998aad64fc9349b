"""Coded files on their way out: to the standards that other systems read, and to the next release."""
