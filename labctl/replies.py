"""What the daemon answers with."""
