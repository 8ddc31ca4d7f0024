/**
 * Marks a class of topologies. Each public static method is one: it returns a Topology, or takes a StreamsBuilder and
 * perhaps calls to make. Its twin in tests/conformance/differential/ has the names of the class and the method,
 * in snake_case.
 */
interface Family {}
