"""Servers, a provider simulator and made-up mail, for the tests and the benchmarks."""
