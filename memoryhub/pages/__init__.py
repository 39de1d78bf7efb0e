"""What the pages of the portal and the console share."""
