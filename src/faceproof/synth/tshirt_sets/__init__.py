"""Simulated RGB-D captures of T-shirt attacks."""
