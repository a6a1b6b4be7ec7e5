"""Entity linking in plain Python: knowledge base, retrieval, ranking, detection, evaluation."""
