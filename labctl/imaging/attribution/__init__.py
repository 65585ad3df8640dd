"""Who painted it: features in three colour spaces, joined and classified. network.py and finetune.py need torch."""
