"""The encoding profile: how an edition writes its names and entries."""
