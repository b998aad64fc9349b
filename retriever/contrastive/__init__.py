"""Contrastive learning: samplers, negatives, losses, and the objective that joins them."""
