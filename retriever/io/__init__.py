"""Files in and out: users' tables and archives, files that appear whole or not at all, and the index folder."""
