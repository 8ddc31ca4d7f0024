"""Shows that a cut parts the nodes that it names, and no others. The test plays the nodes."""

import socket
import unittest

from faults.frames import Api
from faults.relay import Channel, Cut, Relay
from kafka import config
from kafka.config import HOST
from test_proxy import PATIENCE, receive, request, response


class RelayTest(unittest.TestCase):
    def setUp(self):
        self.node, *_ = nodes = config.behind_proxy(config.new_spec(3, "4.4.0", "local", False)).nodes
        self.relay = self.enterContext(Relay(nodes).running())
        self.ports = {Channel.BROKERS: self.node.relay_port, Channel.CONTROLLERS: self.node.controller_relay_port}
        self.listeners = {Channel.BROKERS: self.listen(self.node.relayed_port),
                          Channel.CONTROLLERS: self.listen(self.node.controller_port)}

    def listen(self, port):
        listener = self.enterContext(socket.create_server((HOST, port)))
        listener.settimeout(PATIENCE)
        return listener

    def call(self, channel, client):
        caller = self.enterContext(socket.create_connection((HOST, self.ports[channel]), PATIENCE))
        caller.sendall(request(Api.FETCH, client=client))
        return caller

    def exchange(self, channel, client):
        """Has a node call node 1, and get an answer."""
        caller = self.call(channel, client)
        callee = self.enterContext(self.listeners[channel].accept()[0])
        callee.settimeout(PATIENCE)
        self.assertEqual(receive(callee, len(sent := request(Api.FETCH, client=client))), sent)
        callee.sendall(response())
        self.assertEqual(receive(caller, len(response())), response())
        return caller, callee

    def test_a_cut_spares_other_nodes_and_channels(self):
        with self.relay.applying(cut := Cut(2, frozenset([1]), frozenset([Channel.BROKERS]))):
            self.exchange(Channel.BROKERS, "broker-3-fetcher-2")
            self.exchange(Channel.CONTROLLERS, "raft-client-2")
        self.assertFalse(cut.felt)

    def test_nothing_crosses_a_cut_and_its_connections_close_when_it_ends(self):
        for node, other in ((1, 2), (2, 1)):
            caller, callee = self.exchange(Channel.CONTROLLERS, "2")
            with self.relay.applying(cut := Cut(node, frozenset([other]), frozenset(Channel))):
                caller.sendall(request(Api.FETCH))
                callee.sendall(response())
                latecomer = self.call(Channel.BROKERS, "broker-2-fetcher-0")
                # The relay has read all that by the time that it has carried this.
                self.exchange(Channel.BROKERS, "broker-3-fetcher-0")
            self.assertTrue(cut.felt)
            self.assertEqual((receive(caller), receive(callee), receive(latecomer)), (b"", b"", b""))
            self.exchange(Channel.BROKERS, "broker-2-fetcher-0")
