"""Semantic scales: from colours, or pairs of them, to impressions such as cold-warm, and back by search."""
