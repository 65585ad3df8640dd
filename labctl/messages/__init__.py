"""What is said to people and clients. Nothing here imports numpy, so that `labctl status` starts at once."""
