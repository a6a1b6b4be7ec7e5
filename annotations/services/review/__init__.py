"""What an editor sees and does at the desk."""
