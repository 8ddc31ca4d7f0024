// Usage: own_asio BOOTSTRAP
// Uses the parts of Asio that Weir uses too, while a client of Weir's is open.

#include <chrono>
#include <exception>
#include <iostream>
#include <string>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/steady_timer.hpp>
#include <asio/version.hpp>

#include <weir/admin.hpp>

using asio::ip::tcp;

int main(int /*argc*/, char** argv) try {
  std::cout << "Asio " << ASIO_VERSION / 100000 << '.' << ASIO_VERSION / 100 % 1000 << '.' << ASIO_VERSION % 100
            << '\n';
  asio::io_context io;
  auto admin = weir::Admin::open({.bootstrap_servers = {argv[1]}});
  const auto broker = admin.value().describe_cluster().value().brokers.at(0);
  std::cout << "Weir has reached the cluster\n";

  tcp::resolver resolver(io);
  tcp::socket socket(io);
  const auto connected = [](asio::error_code error) {
    if (!error) std::cout << "Asio has reached a broker\n";
  };
  const auto resolved = [&](asio::error_code error, const tcp::resolver::results_type& found) {
    if (!error) socket.async_connect(*found.begin(), connected);
  };
  asio::steady_timer timer(io, std::chrono::milliseconds(1));
  timer.async_wait(
      [&](asio::error_code) { resolver.async_resolve(tcp::v4(), broker.host, std::to_string(broker.port), resolved); });
  io.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
