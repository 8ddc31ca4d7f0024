#include "streams/src/query/query_directory.hpp"

#include <limits>
#include <numeric>
#include <ranges>
#include <tuple>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/detail/process_local.hpp>

#include "producer/src/base/partitioner.hpp"
#include "streams/src/base/failure.hpp"
#include "streams/src/query/page_builder.hpp"

namespace weir::streams {
namespace {

/// Of a global store, and of any other before the first assignment.
constexpr std::int32_t no_partition = -1;

std::string_view name_of(detail::StoreKind kind) {
  if (kind == detail::StoreKind::key_value) return "key-value";
  return kind == detail::StoreKind::window ? "window" : "session";
}

template <class... Args>
Error misuse(fmt::format_string<Args...> format, Args&&... args) {
  return {ErrorCode::invalid_argument, fmt::format(format, std::forward<Args>(args)...)};
}

}  // namespace

class QueryDirectory::Source final : public detail::QuerySource {
 public:
  Source(std::shared_ptr<const QueryDirectory> directory, const Store& store)
      : directory_(std::move(directory)), store_(store) {}

  const detail::StoreSpec& spec() const override { return store_.spec; }

  Result<Answer<std::string>> get(const detail::QueryKey& key, std::optional<std::string_view> storage_key,
                                  std::optional<std::int32_t> partition) const override try {
    Answer<std::string> answer;
    const auto read = [&](const detail::ByteReader& bytes, detail::StoreTimes times) {
      if (!storage_key || has_expired(*storage_key, times.present)) return;
      if (const auto found = bytes.get(*storage_key)) {
        answer.value = found->value;
        answer.timestamp = found->timestamp;
      }
    };
    answer.location = directory_->read(store_, route(&key, partition).front(), Access::by_key, read);
    if (answer.value || !storage_key || !is_a_guess(&key, partition)) return answer;
    const auto found = search_elsewhere(answer.location, [&](std::int32_t other) {
      const Location location = directory_->read(store_, other, Access::by_key, read);
      return std::pair(location, answer.value.has_value());
    });
    if (found) answer.location = *found;
    return answer;
  } catch (...) {
    return failure();
  }

  Result<Page<std::string, std::string>> scan(const detail::QueryKey* key, const MakeCursor& make_cursor,
                                              const PageOptions& options) const override try {
    const std::vector<std::int32_t> partitions = route(key, options.partition);
    auto [page, location] = scan(partitions, make_cursor, options);
    if (!page.entries.empty() || !is_a_guess(key, options.partition)) return std::move(page);
    Page<std::string, std::string> elsewhere;
    const auto found = search_elsewhere(location, [&](std::int32_t other) {
      Location its;
      std::tie(elsewhere, its) = scan({other}, make_cursor, options);
      return std::pair(its, !elsewhere.entries.empty());
    });
    return found ? std::move(elsewhere) : std::move(page);
  } catch (...) {
    return failure();
  }

 private:
  /// Also returns where the last partition is.
  std::pair<Page<std::string, std::string>, Location> scan(const std::vector<std::int32_t>& partitions,
                                                           const MakeCursor& make_cursor,
                                                           const PageOptions& options) const {
    PageBuilder builder = PageBuilder::create(options).value();
    std::vector<Location> missing;
    Location location;
    for (const std::int32_t partition : partitions) {
      location = directory_->read(store_, partition, Access::scan,
                                  [&](const detail::ByteReader& bytes, detail::StoreTimes times) {
                                    builder.add(partition, make_cursor(times), bytes);
                                  });
      if (location.availability != Availability::local) missing.push_back(location);
    }
    auto page = std::move(builder).finish();
    page.missing = std::move(missing);
    return {std::move(page), location};
  }

  /// Whether the key's partition rests on the hope that its producer hashes the same bytes in the same way.
  bool is_a_guess(const detail::QueryKey* key, std::optional<std::int32_t> partition) const {
    return key != nullptr && !key->partitioner && !partition && !store_.spec.key_input.empty();
  }

  /// Tries the other partitions, with a `look` that returns one's location and whether it has the key. Once a key has
  /// been found that way, its absence from this instance proves nothing, and is thrown.
  std::optional<Location> search_elsewhere(const Location& guessed, const auto& look) const {
    if (guessed.partition == no_partition) return std::nullopt;
    bool has_seen_all = guessed.availability == Availability::local;
    for (const std::int32_t partition : route(nullptr, std::nullopt)) {
      if (partition == guessed.partition) continue;
      const auto [location, has_key] = look(partition);
      has_seen_all &= location.availability == Availability::local;
      if (!has_key) continue;
      *store_.defies_hash = true;
      return location;
    }
    if (has_seen_all || !*store_.defies_hash) return std::nullopt;
    throw Exception(
        misuse("the key is not on this instance, and the producers of {} do not place keys by Java's hash of "
               "these bytes; give the handle a KeyPartitioner, or repartition that input",
               store_.spec.key_input));
  }

  /// The partitions to read, of which there is at least one.
  std::vector<std::int32_t> route(const detail::QueryKey* key, std::optional<std::int32_t> partition) const {
    if (birthplace_.is_inherited()) throw Exception(weir::detail::Birthplace::absence_of("the application"));
    if (directory_->stop_.stop_requested()) throw Exception({ErrorCode::closed, "the application has stopped"});
    const std::int32_t count = store_.subtopology ? directory_->partition_count(*store_.subtopology) : 0;
    if (count == 0) return {no_partition};
    if (!partition && key != nullptr) partition = partition_of(*key, count);
    if (partition && (*partition < 0 || *partition >= count)) {
      throw Exception(misuse("it has {} partitions, so none has the number {}", count, *partition));
    }
    std::vector<std::int32_t> partitions(partition ? 1 : count);
    std::iota(partitions.begin(), partitions.end(), partition.value_or(0));
    return partitions;
  }

  static std::int32_t partition_of(const detail::QueryKey& key, std::int32_t count) {
    if (key.partitioner) return key.partitioner(count);
    const std::string& bytes = key.bytes_in_record ? *key.bytes_in_record : key.bytes;
    return static_cast<std::int32_t>(producer::hash_key(Partitioner::murmur2, bytes).value() % count);
  }

  bool has_expired(std::string_view storage_key, Timestamp present) const {
    const detail::StoreLayout& layout = store_.spec.layout;
    return layout.kind != detail::StoreKind::key_value && layout.time_of(storage_key) < layout.first_live_time(present);
  }

  Error failure() const {
    return current_error().with_context(fmt::format("cannot query the store '{}'", store_.spec.name));
  }

  std::shared_ptr<const QueryDirectory> directory_;
  const Store& store_;
  weir::detail::Birthplace birthplace_;
};

QueryDirectory::QueryDirectory(const Plan& plan, std::stop_token stop) : stop_(std::move(stop)) {
  for (std::int32_t number = 0; number < std::ssize(plan.subtopologies); ++number) {
    for (const PlannedStore& store : plan.subtopologies[number].stores) stores_[store.spec.name] = {store.spec, number};
  }
  for (const GlobalGroup& group : plan.globals) {
    for (const PlannedStore& store : group.subtopology.stores) stores_[store.spec.name] = {store.spec};
  }
}

Result<std::shared_ptr<const detail::QuerySource>> QueryDirectory::open(std::string_view name, detail::StoreKind kind,
                                                                        const std::type_info& options) const {
  const auto found = stores_.find(name);
  if (found == stores_.end()) {
    return misuse("the topology has no store '{}'; it has [{}]", name, fmt::join(std::views::keys(stores_), ", "));
  }
  const detail::StoreSpec& spec = found->second.spec;
  if (spec.layout.kind != kind) {
    return misuse("'{}' is a {} store, not a {} store", name, name_of(spec.layout.kind), name_of(kind));
  }
  if (spec.options.type() != options) return misuse("the store '{}' has other key or value types", name);
  return std::shared_ptr<const detail::QuerySource>(std::make_shared<Source>(shared_from_this(), found->second));
}

void QueryDirectory::set_hosts(std::shared_ptr<const HostDirectory> hosts) {
  const std::lock_guard lock(mutex_);
  hosts_.swap(hosts);
}

void QueryDirectory::add(TaskId task, std::shared_ptr<const ServedState> state) {
  const std::lock_guard lock(mutex_);
  served_[task] = std::move(state);
}

void QueryDirectory::set_lease(TaskId task, std::shared_ptr<const detail::Lease> lease) {
  const std::lock_guard lock(mutex_);
  leases_[task] = std::move(lease);
}

std::int32_t QueryDirectory::partition_count(std::int32_t subtopology) const {
  const std::lock_guard lock(mutex_);
  auto last = hosts_->tasks.upper_bound({subtopology, std::numeric_limits<std::int32_t>::max()});
  if (last == hosts_->tasks.begin() || (--last)->first.subtopology != subtopology) return 0;
  return last->first.partition + 1;
}

Location QueryDirectory::read(const Store& store, std::int32_t partition, Access access,
                              const ServedState::Reader& reader) const {
  if (!store.subtopology) {
    if (access == Access::scan) global_state_.prepare_to_scan(store.spec.name);
    return {global_state_.read(store.spec.name, reader) ? Availability::local : Availability::restoring};
  }
  const TaskId task{*store.subtopology, partition};
  std::unique_lock lock(mutex_);
  const auto served = served_.find(task);
  const auto state = served != served_.end() ? served->second : nullptr;
  const auto leased = leases_.find(task);
  const auto lease = leased != leases_.end() ? leased->second : nullptr;
  const auto hosts = hosts_;
  lock.unlock();

  if (state && access == Access::scan) state->prepare_to_scan(store.spec.name);
  const bool may_have_moved = lease && !lease->is_held();
  if (state && !may_have_moved && state->read(store.spec.name, reader)) return {Availability::local, partition};
  const auto owner = hosts->tasks.find(task);
  if (owner == hosts->tasks.end() || owner->second.is_local) return {Availability::restoring, partition};
  return {Availability::remote, partition, owner->second.active};
}

}  // namespace weir::streams
