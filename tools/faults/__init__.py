"""The code of tools/chaos."""
