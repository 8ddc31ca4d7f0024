#include "tests/streams/support/state_rig.hpp"

#include <algorithm>
#include <limits>

namespace weir::test {
namespace {

namespace fs = std::filesystem;

class MapStore final : public streams::CustomStore {
 public:
  explicit MapStore(MapStorage& home) : home_(home), map_(home.entries) {}

  std::optional<std::string> get(std::string_view key) const override {
    const auto found = map_.find(std::string(key));
    return found == map_.end() ? std::nullopt : std::optional(found->second);
  }
  std::optional<Entry> first_from(std::string_view key) const override {
    const auto found = map_.lower_bound(std::string(key));
    return found == map_.end() ? std::nullopt : std::optional(Entry{found->first, found->second});
  }
  std::optional<Entry> last_before(std::optional<std::string_view> key) const override {
    auto found = key ? map_.lower_bound(std::string(*key)) : map_.end();
    if (found == map_.begin()) return std::nullopt;
    --found;
    return Entry{found->first, found->second};
  }
  void write(std::span<const Write> writes, std::string_view checkpoint) override {
    for (const Write& write : writes) {
      map_.erase(std::string(write.key));
      if (write.value) map_.emplace(write.key, *write.value);
    }
    home_.checkpoint = checkpoint;
  }
  std::optional<std::string> checkpoint() const override { return home_.checkpoint; }
  void erase_before(std::string_view key) override { map_.erase(map_.begin(), map_.lower_bound(std::string(key))); }
  void clear() override { home_ = {}; }

 private:
  MapStorage& home_;
  Contents& map_;
};

}  // namespace

Result<std::unique_ptr<streams::LocalStorage>> StateRig::open_storage() {
  return streams::LocalStorage::open({directory.path(), "app", memory, log()});
}

streams::StateRegistry& StateRig::restart() {
  registry.reset();
  return registry.emplace(open_storage().value(), log());
}

streams::StateLease StateRig::lease(const std::vector<streams::PlannedStore>& stores, streams::TaskId task) {
  auto state = (registry ? *registry : restart()).try_lease(task);
  if (!state) throw std::logic_error("the state is leased already");
  state->open(stores);
  return state;
}

client::Logger StateRig::log() {
  const auto keep = [this](const LogEvent& event) {
    const std::lock_guard lock(mutex_);
    warnings_.append(event.message) += '\n';
  };
  ClientConfig config;
  config.log_level = LogLevel::warn;
  config.log_sink = keep;
  return {config, "test"};
}

std::string StateRig::warnings() const {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

fs::path StateRig::slot(int number) const { return directory.path() / "app" / fmt::format("slot-{}", number); }

std::vector<fs::path> StateRig::files(const std::string& suffix) const {
  std::vector<fs::path> paths;
  for (const auto& entry : fs::recursive_directory_iterator(slot())) {
    if (entry.is_regular_file() && entry.path().string().ends_with(suffix)) paths.push_back(entry.path());
  }
  return paths;
}

std::uintmax_t StateRig::table_bytes() const {
  std::uintmax_t bytes = 0;
  for (const fs::path& file : files(".sst")) {
    std::error_code compacted_away;
    const auto size = fs::file_size(file, compacted_away);
    if (!compacted_away) bytes += size;
  }
  return bytes;
}

std::vector<fs::path> StateRig::log_files() const {
  auto paths = files();
  std::erase_if(paths, [](const fs::path& path) { return path.parent_path().extension() != ".log"; });
  std::ranges::sort(paths);
  return paths;
}

std::uintmax_t StateRig::log_bytes() const {
  std::uintmax_t bytes = 0;
  for (const fs::path& file : log_files()) bytes += fs::file_size(file);
  return bytes;
}

streams::PlannedStore store_named(std::string name, streams::Storage storage, detail::StoreLayout layout) {
  return {{.name = name, .layout = layout, .storage = std::move(storage), .is_read_by_key = true}, name + "-changelog"};
}

streams::Storage MapStorage::storage() {
  return streams::Storage::custom([this](const streams::StoreLocation&) { return std::make_unique<MapStore>(*this); });
}

std::string key_of(std::int64_t number) { return fmt::format("{:08}", number); }

Contents numbered(std::int64_t first, std::int64_t count, const std::string& value) {
  Contents contents;
  for (std::int64_t n = first; n < first + count; ++n) contents.emplace_hint(contents.end(), key_of(n), value);
  return contents;
}

void commit(streams::CommittedStore& store, const Contents& writes, std::int64_t changelog_offset) {
  streams::UncommittedStore uncommitted(store);
  for (const auto& [key, value] : writes) uncommitted.put(key, value, 7);
  uncommitted.commit(changelog_offset);
}

Contents contents_of(const streams::CommittedStore& store) {
  Contents contents;
  const auto order = streams::CommittedStore::Order::ascending;
  for (auto& entry : store.copy_page({}, order, std::numeric_limits<std::size_t>::max()).value()) {
    contents.emplace_hint(contents.end(), std::move(entry.key), std::move(entry.value));
  }
  return contents;
}

}  // namespace weir::test
