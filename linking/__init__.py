"""Entity linking in plain Python: knowledge base, retrieval, ranking, detection, evaluation."""

from linking.openmp import share_runtime

share_runtime()
