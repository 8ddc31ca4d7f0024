#include "tools/cli/admin/doctor.hpp"

#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/probe.hpp>
#include <weir/text.hpp>

#include "tools/cli/admin/advice.hpp"
#include "tools/cli/admin/login_advice.hpp"
#include "tools/cli/admin/registry_check.hpp"
#include "tools/cli/json.hpp"
#include "tools/cli/standard_streams.hpp"

namespace weir::cli {
namespace {

std::string address_of(const BrokerDescription& broker) {
  const bool is_ipv6 = broker.host.find(':') != std::string::npos;
  return is_ipv6 ? fmt::format("[{}]:{}", broker.host, broker.port) : fmt::format("{}:{}", broker.host, broker.port);
}

std::string name_of(ProbeStep step) {
  switch (step) {
    case ProbeStep::name_lookup:
      return "name lookup";
    case ProbeStep::tcp:
      return "TCP";
    case ProbeStep::tls:
      return "TLS";
    case ProbeStep::versions:
      return "versions";
    case ProbeStep::login:
      return "login";
    default:
      return "metadata";
  }
}

std::string wrapped(std::string_view label, std::string_view paragraph) {
  constexpr std::size_t indent = 9;
  constexpr std::size_t width = 91;
  std::string text;
  while (!paragraph.empty()) {
    std::size_t end = paragraph.size() <= width ? std::string_view::npos : paragraph.rfind(' ', width);
    if (end == std::string_view::npos && paragraph.size() > width) end = paragraph.find(' ');
    text += fmt::format("{:{}}{}\n", std::exchange(label, ""), indent, paragraph.substr(0, end));
    paragraph.remove_prefix(end == std::string_view::npos ? paragraph.size() : end + 1);
  }
  return text;
}

class Doctor {
 public:
  Doctor(const AdminOptions& options, std::stop_token stop)
      : options_(options), properties_(options.client.properties), stop_(std::move(stop)) {}

  void run(const std::optional<Error>& bad_file) {
    if (bad_file) {
      blame_config("brokers", *bad_file, "Give -F a readable file of KEY=VALUE lines in UTF-8.");
    } else {
      const Result<sr::Config> registry = sr::Config::from_properties(properties_, sink());
      const bool has_registry =
          properties_.find("schema.registry.url") != nullptr || (registry && !registry->urls.empty());
      if (!has_registry || properties_.find("bootstrap.servers") != nullptr) check_brokers();
      if (has_registry) check_registries(registry);
    }
    conclude();
  }

 private:
  struct Problem {
    std::string address;
    std::string what;
    std::string advice;
  };

  /// Each probe would warn of the same unused settings. A login may log from a thread of its own.
  static LogSink sink() {
    struct Seen {
      std::mutex mutex;
      std::set<std::string> messages;
    };
    return [seen = std::make_shared<Seen>()](const LogEvent& event) {
      const std::scoped_lock lock(seen->mutex);
      const auto [warning, is_new] = seen->messages.emplace(event.message);
      if (is_new) std::fprintf(stderr, "weir: %s\n", warning->c_str());
    };
  }

  void check_brokers() {
    Result<ClientConfig> config = ClientConfig::from_properties(properties_, sink());
    if (!config) return blame_config("brokers", config.error(), settings_advice(properties_));
    config_ = std::move(*config);
    if (config_.bootstrap_servers.empty()) {
      return blame_config("brokers", {ErrorCode::invalid_config, "bootstrap.servers is not set"}, "Give -b HOST:PORT.");
    }
    std::vector<const BrokerProbe*> answering;
    for (const std::string& server : config_.bootstrap_servers) {
      Result<BrokerProbe> probe = probe_broker(config_, server, wait());
      if (!probe && probe.error().code() != ErrorCode::cancelled) {
        return blame_config("brokers", probe.error(), unopened_advice(probe.error(), config_, properties_, server));
      }
      const BrokerProbe& found = examine(std::move(probe).value(), "bootstrap server");
      if (!found.failure) {
        answering.push_back(&found);
        continue;
      }
      add_problem(found.address, failure_text(found), advice_.at(found.address));
    }
    for (const BrokerProbe* bootstrap : answering) {
      check_same_cluster(*answering.front(), *bootstrap);
      for (const BrokerDescription& broker : bootstrap->cluster.brokers) check_listener(broker, *bootstrap);
    }
  }

  void check_registries(const Result<sr::Config>& config) {
    const char* const advice =
        "Correct the setting that the problem names. The registry has its own login, and its own stores under "
        "schema.registry.ssl.*.";
    if (!config) return blame_config("registry", config.error(), advice);
    for (const std::string& url : config->urls) {
      const Result<RegistryCheck> check = check_registry(*config, url, wait());
      if (!check && check.error().code() != ErrorCode::cancelled)
        return blame_config("registry", check.error(), advice);
      say(fmt::format("{} (schema registry)\n", check.value().url));
      for (const auto& [step, result, detail] : check->steps) note(check->url, "schema registry", step, result, detail);
      say("\n");
      has_asked_registry_ = true;
      if (check->advice.empty()) continue;
      const RegistryCheck::Step& last = check->steps.back();
      add_problem(check->url, fmt::format("The {} step fails for {}: {}.", last.name, check->url, last.detail),
                  check->advice);
    }
  }

  void blame_config(const std::string& whose, const Error& error, std::string advice) {
    checks_.rows.push_back({Cell(), whose, std::string("settings"), std::string("failed"), error.cause()});
    add_problem("",
                fmt::format("The settings for the {} cannot be used: {}{}", whose, error.cause(),
                            error.cause().ends_with('?') ? "" : "."),
                std::move(advice));
  }

  void note(const std::string& address, const std::string& role, const std::string& step, const std::string& result,
            const std::string& detail) {
    checks_.rows.push_back({address, role, step, result, detail});
    say(fmt::format("  {:13}{:8}{}\n", step, result, detail));
  }

  Wait wait() const { return {options_.client.timeout, stop_}; }

  void say(const std::string& text) const {
    if (!options_.json) write_output(printable(text, "\n"), stop_);
  }

  static std::string failure_text(const BrokerProbe& probe) {
    return fmt::format("The {} step fails for {}: {}.", name_of(probe.failure->step), probe.address,
                       probe.failure->error.cause());
  }

  /// The outcome of a step that has not failed, and its detail.
  std::pair<std::string, std::string> success_of(ProbeStep step, const BrokerProbe& probe) const {
    using enum SecurityProtocol;
    const SecurityProtocol protocol = config_.security_protocol;
    switch (step) {
      case ProbeStep::name_lookup:
        return {"ok", fmt::format("{}", fmt::join(probe.ip_addresses, ", "))};
      case ProbeStep::tcp:
        return {"ok", "connected"};
      case ProbeStep::tls:
        if (protocol != ssl && protocol != sasl_ssl) return {"off", "security.protocol does not ask for it"};
        if (!config_.ssl.certificate_verification) return {"ok", "encrypted, but the certificate is not checked"};
        if (!config_.ssl.endpoint_identification) return {"ok", "the certificate is trusted; its name is not checked"};
        return {"ok", "the certificate is trusted and names this host"};
      case ProbeStep::versions:
        return {"ok", probe.failure ? "it speaks Kafka's protocol" : "it serves versions that Weir speaks"};
      case ProbeStep::login:
        if (protocol != sasl_plaintext && protocol != sasl_ssl) return {"off", "security.protocol does not ask for it"};
        return {"ok", "accepted with " + config_.sasl.mechanism};
      default:
        return {"ok",
                fmt::format("cluster {} has {} broker(s)", probe.cluster.cluster_id, probe.cluster.brokers.size())};
    }
  }

  /// Reports the probe's steps, and keeps it with the advice for its failure.
  const BrokerProbe& examine(BrokerProbe probe, const std::string& role) {
    using enum ProbeStep;
    if (probe.failure && !advice_.contains(probe.address)) {
      const std::optional<Finding> finding = blame_credentials(config_, properties_, probe, wait());
      if (finding) probe.failure = finding->failure;
      advice_[probe.address] = finding ? finding->advice : advice_for(*probe.failure);
    }
    say(fmt::format("{} ({})\n", probe.address, role));
    for (const ProbeStep step : {name_lookup, tcp, tls, versions, login, metadata}) {
      const bool has_failed = probe.failure && probe.failure->step == step;
      const auto [result, detail] =
          has_failed ? std::pair(std::string("failed"), probe.failure->error.cause()) : success_of(step, probe);
      note(probe.address, role, name_of(step), result, detail);
      if (has_failed) break;
    }
    say("\n");
    return probes_.emplace(probe.address, probe).first->second;
  }

  void check_same_cluster(const BrokerProbe& first, const BrokerProbe& other) {
    if (first.cluster.cluster_id == other.cluster.cluster_id) return;
    add_problem(other.address,
                fmt::format("{} belongs to the cluster {}, but {} to {}.", other.address, other.cluster.cluster_id,
                            first.address, first.cluster.cluster_id),
                "List the servers of one cluster only in bootstrap.servers.");
  }

  BrokerProbe probe_advertised(const std::string& address) const {
    if (const auto known = probes_.find(address); known != probes_.end()) return known->second;
    auto probe = probe_broker(config_, address, wait());
    // The config has served for a bootstrap server, so it is the address that is invalid.
    if (!probe && probe.error().code() == ErrorCode::invalid_config) {
      return {.address = address, .failure = BrokerProbe::Failure{ProbeStep::name_lookup, probe.error()}};
    }
    return std::move(probe).value();
  }

  void check_listener(const BrokerDescription& broker, const BrokerProbe& bootstrap) {
    const std::string address = address_of(broker);
    if (!checked_listeners_.emplace(broker.id, address).second) return;
    const BrokerProbe& found = examine(probe_advertised(address), fmt::format("advertised by broker {}", broker.id));
    const auto blame_listener = [&](const std::string& trouble) {
      add_problem(address, fmt::format("Broker {} advertises {}, {}.", broker.id, address, trouble),
                  listener_advice(broker, found, bootstrap));
    };
    const auto has_this_address = [&](const BrokerDescription& other) { return address_of(other) == address; };

    if (found.failure && found.failure->step <= ProbeStep::tcp) {
      blame_listener("which this machine cannot reach: " + found.failure->error.cause());
    } else if (found.failure) {
      add_problem(address, fmt::format("Broker {} advertises {}. {}", broker.id, address, failure_text(found)),
                  fmt::format("The same settings work for {}, so check first that the broker's advertised.listeners "
                              "names the right host and port. Otherwise: {}",
                              bootstrap.address, advice_.at(found.address)));
    } else if (found.cluster.cluster_id != bootstrap.cluster.cluster_id) {
      blame_listener("which from this machine leads to another cluster, " + found.cluster.cluster_id);
    } else if (std::ranges::count_if(bootstrap.cluster.brokers, has_this_address) > 1) {
      blame_listener("and so does another broker");
    }
  }

  void add_problem(const std::string& address, std::string what, std::string advice) {
    problems_.push_back({address, std::move(what), std::move(advice)});
  }

  void conclude() const {
    Table problems{"problems", {"address", "problem", "advice"}};
    for (const auto& [address, what, advice] : problems_) {
      problems.rows.push_back({unless_empty(address), what, advice});
      say(wrapped("Problem:", what) + wrapped("Fix:", advice) + "\n");
    }
    if (options_.json) {
      write_output(to_json({.fields = {{"ok", problems_.empty()}}, .tables = {checks_, problems}}) + "\n", stop_);
    }
    if (!problems_.empty()) throw std::runtime_error(fmt::format("doctor found {} problem(s)", problems_.size()));
    std::vector<std::string_view> reached;
    if (!probes_.empty()) reached.emplace_back("every broker");
    if (has_asked_registry_) reached.emplace_back("the registry");
    say(fmt::format("All is well: this machine can reach {} with these settings.\n", fmt::join(reached, " and ")));
  }

  const AdminOptions& options_;
  const Properties& properties_;
  std::stop_token stop_;
  ClientConfig config_;
  bool has_asked_registry_ = false;
  /// By address.
  std::map<std::string, std::string> advice_;
  std::map<std::string, BrokerProbe> probes_;
  std::set<std::pair<std::int32_t, std::string>> checked_listeners_;
  Table checks_{"checks", {"address", "role", "step", "result", "detail"}};
  std::vector<Problem> problems_;
};

}  // namespace

void doctor(const AdminOptions& options, const std::optional<Error>& bad_file, const std::stop_token& stop) {
  Doctor(options, stop).run(bad_file);
}

}  // namespace weir::cli
