"""Selfies from a simulated cheap camera: live people, and faces on screens, paper and cloth."""
