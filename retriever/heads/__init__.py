"""Classifier and generative heads, as they answer queries. `retriever.training` teaches them."""
