"""One thin module for each subcommand: options in, a library call, output."""
