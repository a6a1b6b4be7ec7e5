"""The bi-encoder, its training, and the vectors of the knowledge base."""
