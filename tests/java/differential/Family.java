/**
 * Marks a class of topologies. Each public static method is one: it either takes a StreamsBuilder or returns a Topology.
 * Its twin in tests/conformance/differential/families/ has the names of the class and the method, in snake_case.
 */
interface Family {}
