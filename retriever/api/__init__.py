"""The public functions: `train`, `evaluate`, `cross_evaluate` and `export`. The commands of those names call them."""
