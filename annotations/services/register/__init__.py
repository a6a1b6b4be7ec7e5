"""Making, finding and changing the entries of a project's register."""
