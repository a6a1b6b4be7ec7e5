"""What all formats share: parsing, the reading text, pointers and dates."""
