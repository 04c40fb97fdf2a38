"""The faces that synthetic sets start from."""
