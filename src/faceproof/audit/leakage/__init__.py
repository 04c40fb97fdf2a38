"""The audit of a data set: label leaks, and overlap between splits."""
