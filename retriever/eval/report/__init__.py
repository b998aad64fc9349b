"""One self-contained HTML page of charts and tables, for an evaluation or a cross-dataset run."""
