"""HTML and RDFa."""
