"""Shows that each fault of the proxy does to the bytes what its name says. The test plays both client and broker."""

import socket
import ssl
import struct
import tempfile
import unittest
from pathlib import Path

from faults import frames
from faults.frames import Api, sized
from faults.proxy import Action, Condition, HandshakeTrap, Proxy, Trap, tls_context
from kafka import config, security
from kafka.config import HOST
from kafka.probe import string

PATIENCE = 60


def request(api, correlation_id=1, client="victim.1", body=b"body"):
    return sized(struct.pack(">hhi", api, 13, correlation_id) + string(client) + body)


def response(correlation_id=1, body=b"answer"):
    return sized(struct.pack(">i", correlation_id) + body)


def produced(*errors):
    """A Produce response for one topic, whose partitions have an error message and a tagged field."""
    partitions = b"".join(struct.pack(">ihqqq", index, error, -1, -1, -1) + b"\1\3no\1\0\2ab"
                          for index, error in enumerate(errors))
    return response(body=b"\0\2" + bytes(16) + bytes([len(errors) + 1]) + partitions + bytes(6))


def receive(connection, size=1 << 16):
    """Returns less only if the connection has closed."""
    data = b""
    while len(data) < size and (more := connection.recv(size - len(data))):
        data += more
    return data


class ProxyCase(unittest.TestCase):
    tls = None

    def setUp(self):
        self.node, = config.behind_proxy(config.new_spec(1, "4.4.0", "local", False)).nodes
        self.listener = self.enterContext(socket.create_server((HOST, self.node.proxied_port)))
        self.listener.settimeout(PATIENCE)
        self.proxy = self.enterContext(Proxy([self.node], self.tls).running())
        self.client, self.broker = self.connect()

    def dial(self):
        return self.enterContext(socket.create_connection((HOST, self.node.proxy_port), PATIENCE))

    def connect(self):
        client = self.dial()
        broker = self.enterContext(self.listener.accept()[0])
        broker.settimeout(PATIENCE)
        return client, broker

    def trap(self, action, api=Api.PRODUCE):
        trap = Trap("victim", api, action)
        self.enterContext(self.proxy.applying(trap))
        return trap

    def assert_passes(self, source, destination, data):
        source.sendall(data)
        self.assertEqual(receive(destination, len(data)), data)

    def exchange(self, client, broker, data):
        self.assert_passes(client, broker, data)
        self.assert_passes(broker, client, response())


class TlsTest(ProxyCase):
    @classmethod
    def setUpClass(cls):
        certificates = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "security"
        security.create_certificates(certificates)
        cls.tls = tls_context(certificates)
        cls.trust = ssl.create_default_context(cafile=certificates / "ca.pem")
        cls.trust.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF

    def dial(self):
        return self.enterContext(self.trust.wrap_socket(super().dial(), server_hostname=HOST,
                                                        suppress_ragged_eofs=False))

    def test_a_response_is_cut_without_a_closing_alert(self):
        self.exchange(self.client, self.broker, request(Api.PRODUCE))
        self.trap(Action.CUT_RESPONSE)
        self.assert_passes(self.client, self.broker, request(Api.PRODUCE))
        self.broker.sendall(response())
        self.assertEqual(receive(self.client, 7), response()[:7])
        self.assertRaisesRegex(ssl.SSLError, "EOF", self.client.recv, 1)

    def test_one_handshake_is_cut(self):
        with self.proxy.applying(trap := HandshakeTrap(hangs_up=True)):
            self.assertRaisesRegex(ssl.SSLError, "EOF", self.dial)
            self.assertTrue(trap.sprung.is_set())
            self.exchange(*self.connect(), request(Api.FETCH))


class ProxyTest(ProxyCase):
    def test_brokers_send_their_clients_to_the_proxy_and_each_other_to_the_relay(self):
        node = self.node
        text = config.server_properties(config.Spec("id", "4.4.0", "local", False, (node,)), node, "/data")
        self.assertIn(f"\nadvertised.listeners=PLAINTEXT://{HOST}:{node.port},PROXIED://{HOST}:{node.proxy_port},"
                      f"RELAYED://{HOST}:{node.relay_port},CONTROLLER://{HOST}:{node.controller_relay_port}\n", text)
        self.assertIn(f",PROXIED://{HOST}:{node.proxied_port},RELAYED://{HOST}:{node.relayed_port}\n", text)
        self.assertIn("\ninter.broker.listener.name=RELAYED\n", text)
        self.assertIn(f"\ncontroller.quorum.voters=1@{HOST}:{node.controller_relay_port}\n", text)

    def test_a_trap_spares_other_clients_and_requests(self):
        trap = self.trap(Action.CUT_REQUEST)
        self.exchange(self.client, self.broker, request(Api.FETCH))
        self.exchange(*self.connect(), request(Api.PRODUCE, client="other.1"))
        self.assertFalse(trap.sprung.is_set())

    def test_a_request_is_cut(self):
        self.trap(Action.CUT_REQUEST)
        self.client.sendall(request(Api.PRODUCE))
        self.assertEqual((receive(self.broker), receive(self.client)), (request(Api.PRODUCE)[:13], b""))

    def test_a_response_is_cut(self):
        self.trap(Action.CUT_RESPONSE)
        self.assert_passes(self.client, self.broker, request(Api.PRODUCE))
        self.broker.sendall(response())
        self.assertEqual(receive(self.client), response()[:7])

    def test_a_response_is_lost(self):
        self.trap(Action.LOSE_RESPONSE)
        self.assert_passes(self.client, self.broker, request(Api.PRODUCE))
        self.broker.sendall(response())
        self.assertEqual(receive(self.client), b"")

    def test_a_response_and_all_after_it_are_swallowed(self):
        trap = self.trap(Action.SWALLOW_RESPONSE)
        self.assert_passes(self.client, self.broker, request(Api.PRODUCE))
        self.broker.sendall(response())
        self.assertTrue(trap.sprung.wait(PATIENCE))
        self.client.sendall(request(Api.FETCH))
        self.client.shutdown(socket.SHUT_WR)
        self.assertEqual((receive(self.broker), receive(self.client)), (b"", b""))

    def test_a_request_is_swallowed(self):
        trap = self.trap(Action.SWALLOW_REQUEST)
        self.client.sendall(request(Api.PRODUCE))
        self.assertTrue(trap.sprung.wait(PATIENCE))
        self.client.close()
        self.assertEqual(receive(self.broker), b"")

    def test_a_delayed_request_arrives_unless_its_client_hangs_up(self):
        with self.proxy.applying(Condition("victim", frozenset([1]), delay=0.01)):
            self.exchange(self.client, self.broker, request(Api.OFFSET_COMMIT))
        with self.proxy.applying(Condition("victim", frozenset([1]), delay=10 * PATIENCE)):
            self.client.sendall(request(Api.OFFSET_COMMIT))
            self.client.close()
            self.assertEqual(receive(self.broker), b"")

    def test_one_batch_is_refused_and_the_next_accepted(self):
        self.trap(Action.REFUSE_PRODUCE)
        sound = request(Api.PRODUCE, body=b"\0\3tx\xff\xffrest")
        self.client.sendall(sound)
        self.assertEqual(receive(self.broker, len(sound)), sound.replace(b"\xff\xff", b"\0\2"))
        self.broker.sendall(produced(21, 21))
        refusal = produced(frames.NOT_LEADER_OR_FOLLOWER, frames.NOT_LEADER_OR_FOLLOWER)
        self.assertEqual(receive(self.client, len(refusal)), refusal)
        self.exchange(self.client, self.broker, sound)

    def test_an_end_txn_arrives_in_the_next_transaction(self):
        trap = self.trap(Action.HOLD_END_TXN, Api.END_TXN)
        self.client.sendall(request(Api.END_TXN))
        self.assertEqual(receive(self.client), b"")
        second = self.connect()
        self.exchange(*second, request(Api.PRODUCE))
        self.exchange(*second, request(Api.END_TXN))
        self.exchange(*second, request(Api.FETCH))
        self.assertFalse(trap.sprung.is_set())
        self.exchange(*second, request(Api.PRODUCE))
        self.assertEqual(receive(self.broker, len(request(Api.END_TXN))), request(Api.END_TXN))
