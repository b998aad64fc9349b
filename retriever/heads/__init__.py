"""The classifier and generative heads at query time. `retriever.training` trains them."""
