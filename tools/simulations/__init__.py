"""tools/simulate: the models of tests/model, in simulation."""
