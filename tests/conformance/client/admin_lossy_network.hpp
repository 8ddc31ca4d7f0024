#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

#include "client/src/host/system/asio_transport.hpp"
#include "client/src/loop/network_thread.hpp"
#include "protocol/src/messages/api_key.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test {

/// A way to the real broker that can break a connection just as an answer arrives, when the request has had its effect.
class LossyNetwork {
 public:
  /// Clients with this config must not outlive the network.
  ClientConfig client_config() {
    ClientConfig config = test::client_config();
    config.network_thread = std::make_shared<NetworkThread>(std::make_unique<Transport>(*this), "lossy");
    return config;
  }

  /// `meanwhile` runs on the network thread, before the client hears of the loss.
  void lose_next_answer_to(protocol::ApiKey key, std::function<void()> meanwhile = [] {}) {
    meanwhile_ = std::move(meanwhile);
    doomed_key_ = static_cast<int>(key);
  }

  bool has_lost_it() const { return doomed_key_ == no_key; }

 private:
  static constexpr int no_key = -1;

  class Socket final : public client::Socket {
   public:
    Socket(LossyNetwork& network, std::unique_ptr<client::Socket> real) : network_(network), real_(std::move(real)) {}

    Result<bool> is_connected() override { return real_->is_connected(); }

    Result<std::size_t> read(std::span<char> into, std::size_t due) override {
      auto count = real_->read(into, due);
      if (!is_doomed_ || !count || *count == 0) return count;
      network_.meanwhile_();
      network_.doomed_key_ = no_key;
      return Error(ErrorCode::network_error, "the test broke the connection");
    }

    Result<std::size_t> write(std::string_view bytes) override {
      // A request starts with four bytes of length and two of its key.
      is_doomed_ |= bytes.size() > 5 && bytes[5] == network_.doomed_key_;
      return real_->write(bytes);
    }

   private:
    LossyNetwork& network_;
    std::unique_ptr<client::Socket> real_;
    bool is_doomed_ = false;
  };

  class Transport final : public client::Transport {
   public:
    explicit Transport(LossyNetwork& network) : network_(network) {}

    client::Time now() const override { return real_->now(); }
    void wait(client::Time deadline) override { real_->wait(deadline); }
    void wake() override { real_->wake(); }

    Result<std::unique_ptr<client::Listener>> listen(std::int32_t port, std::function<void()> on_ready) override {
      return real_->listen(port, std::move(on_ready));
    }

    std::unique_ptr<client::Socket> connect(const client::Endpoint& endpoint, const client::SocketOptions& options,
                                            std::function<void()> on_ready) override {
      return std::make_unique<Socket>(network_, real_->connect(endpoint, options, std::move(on_ready)));
    }

   private:
    LossyNetwork& network_;
    std::unique_ptr<client::Transport> real_ = client::open_asio_transport().value();
  };

  std::function<void()> meanwhile_;
  std::atomic<int> doomed_key_ = no_key;
};

}  // namespace weir::test
