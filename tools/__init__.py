"""Code for the tests, the benchmarks and the bundled examples. It is not in the wheel."""
