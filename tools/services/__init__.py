"""The outside judges of the tests, which tools/service runs."""
