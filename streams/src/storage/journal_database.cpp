#include "streams/src/storage/journal_database.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "protocol/src/big_endian.hpp"
#include "protocol/src/compression/checksum.hpp"
#include "streams/src/storage/engine.hpp"
#include "streams/src/storage/files.hpp"

// As in RocksDB, "log" takes writes without a sync, and "tables" takes those that are ingested. Each is a journal of
// frames. Opening puts all that there is into the first frame of a new "tables", and empties the log.
//
//   frame  the body's size (8), the checksum of that size (4) and of the body (4), the body
//   body   a number (8) that orders the frames of both files, and steps
//   step   its kind (1), and two strings, each after its size (8)

namespace weir::streams {
namespace {

constexpr const char* tables_file = "tables";
constexpr const char* log_file = "log";
constexpr std::size_t frame_head_size = 16;

enum class StepKind : char { put, erase, erase_range };

using Rows = std::map<std::string, std::string, std::less<>>;

template <class T>
void add_number(std::string& bytes, T number) {
  bytes.resize(bytes.size() + sizeof(T));
  protocol::store_big_endian(bytes.data() + bytes.size() - sizeof(T), number);
}

class Steps final : public Database::Batch {
 public:
  void put(std::string_view key, std::string_view value) override { add(StepKind::put, key, value); }
  void erase(std::string_view key) override { add(StepKind::erase, key, {}); }

  void add(StepKind kind, std::string_view key, std::string_view other) {
    if (bytes.empty()) first = key;
    last = kind == StepKind::erase_range ? other : key;
    bytes += static_cast<char>(kind);
    for (const std::string_view part : {key, other}) {
      add_number<std::uint64_t>(bytes, part.size());
      bytes += part;
    }
  }

  std::string bytes;
  /// No key outside these is changed.
  std::string first;
  std::string last;
};

void apply_steps(std::string_view steps, Rows& rows) {
  const auto next_string = [&] {
    const auto part = steps.substr(sizeof(std::uint64_t), protocol::load_big_endian<std::uint64_t>(steps.data()));
    steps.remove_prefix(sizeof(std::uint64_t) + part.size());
    return part;
  };
  while (!steps.empty()) {
    const auto kind = static_cast<StepKind>(steps.front());
    steps.remove_prefix(1);
    const std::string key(next_string());
    const std::string_view other = next_string();
    if (kind == StepKind::put) rows[key] = other;
    if (kind == StepKind::erase) rows.erase(key);
    if (kind == StepKind::erase_range && key < other) rows.erase(rows.lower_bound(key), rows.lower_bound(other));
  }
}

std::string frame_of(std::uint64_t number, const Steps& steps) {
  std::string body;
  add_number(body, number);
  body += steps.bytes;
  std::string frame;
  add_number<std::uint64_t>(frame, body.size());
  add_number(frame, protocol::crc32c(frame));
  add_number(frame, protocol::crc32c(body));
  return frame += body;
}

/// The steps of each frame, by its number.
using Frames = std::map<std::uint64_t, std::string>;

/// Drops a frame that the file ends in.
Result<Frames> read_frames(const std::filesystem::path& folder, const char* name) {
  const auto text = files::text_of(folder / name);
  if (!text) return text.error();
  Frames frames;
  for (std::string_view rest = *text; rest.size() >= frame_head_size;) {
    const auto size = protocol::load_big_endian<std::uint64_t>(rest.data());
    const auto has_checksum = [&](std::string_view bytes, std::size_t position) {
      return protocol::crc32c(bytes) == protocol::load_big_endian<std::uint32_t>(rest.data() + position);
    };
    const bool is_size_right = has_checksum(rest.substr(0, sizeof size), 8) && size >= sizeof(std::uint64_t);
    if (is_size_right && size > rest.size() - frame_head_size) break;
    const std::string_view body = rest.substr(frame_head_size, size);
    if (!is_size_right || !has_checksum(body, 12))
      return database_damage(folder, std::string("bad checksum in ") + name);
    frames[protocol::load_big_endian<std::uint64_t>(body.data())] = body.substr(sizeof(std::uint64_t));
    rest.remove_prefix(frame_head_size + size);
  }
  return frames;
}

struct Journal {
  Rows rows{};
  std::uint64_t last_number = 0;
  std::unique_ptr<client::File> tables{};
  std::unique_ptr<client::File> log{};
};

Result<void> replay(const std::filesystem::path& folder, Journal& journal) {
  auto frames = read_frames(folder, tables_file);
  if (!frames) return frames.error();
  if (frames->empty()) return database_damage(folder, "it has no tables");
  auto logged = read_frames(folder, log_file);
  if (!logged) return logged.error();
  // The last opening may not have got to emptying the log.
  logged->erase(logged->begin(), logged->upper_bound(frames->begin()->first));
  frames->merge(*logged);
  for (const auto& [number, steps] : *frames) apply_steps(steps, journal.rows);
  journal.last_number = frames->rbegin()->first;
  return {};
}

Result<void> start_files(const std::filesystem::path& folder, Journal& journal) {
  Steps all;
  for (const auto& [key, value] : journal.rows) all.put(key, value);
  if (auto written = files::replace_for_good(folder / tables_file, frame_of(journal.last_number, all)); !written) {
    return written;
  }
  auto tables = files::disk().open(folder / tables_file, client::Disk::Access::write);
  auto log = files::disk().open(folder / log_file, client::Disk::Access::overwrite);
  if (const auto error = tables.error ? tables.error : log.error) return state_failure(folder, "open", error.message());
  journal.tables = std::move(tables.value);
  journal.log = std::move(log.value);
  return files::sync_folder(folder);
}

class JournalDatabase final : public Database {
 public:
  JournalDatabase(const Settings& given, Journal journal)
      : Database(given, tables_file), journal_(std::move(journal)) {}

  bool get(std::string_view key, std::string& value) override {
    const std::lock_guard lock(mutex_);
    const auto row = journal_.rows.find(key);
    if (row != journal_.rows.end()) value = row->second;
    return row != journal_.rows.end();
  }

  std::unique_ptr<Cursor> open_cursor(std::string from, std::optional<std::string> end) override {
    return std::make_unique<RowCursor>(*this, std::move(from), std::move(end));
  }

  void write(const Fill& fill) override {
    Steps steps;
    fill(steps);
    write_to_log(steps);
  }

  void ingest(const Fill& fill) override {
    // RocksDB makes a new file for this, and so finds out.
    if (!is_in_place()) throw Exception(condemn("its files were deleted"));
    Steps steps;
    fill(steps);
    const std::lock_guard lock(mutex_);
    const auto overlaps = [&](const auto& range) { return range.first <= steps.last && steps.first <= range.second; };
    if (std::ranges::any_of(unsynced_, overlaps)) sync_log();
    append(*journal_.tables, steps);
    check(journal_.tables->sync());
    apply_steps(steps.bytes, journal_.rows);
  }

  void erase(const std::string& from, const std::string& end) override {
    Steps steps;
    steps.add(StepKind::erase_range, from, end);
    write_to_log(steps);
  }

  void sync() override {
    const std::lock_guard lock(mutex_);
    sync_log();
  }

  // Its entries stand for those that RocksDB has on disk.
  std::int64_t memory_used() const override { return 0; }

 private:
  /// It keeps a copy of its row, and so needs the lock only to move.
  class RowCursor final : public Cursor {
   public:
    RowCursor(JournalDatabase& database, std::string from, std::optional<std::string> end)
        : mutex_(database.mutex_), rows_(database.journal_.rows), from_(std::move(from)), end_(std::move(end)) {}

    void seek(std::string_view target) override {
      const std::lock_guard lock(mutex_);
      go_to(rows_.lower_bound(std::max<std::string_view>(target, from_)));
    }

    void set_range(std::string_view from, std::string_view end) override {
      from_ = from;
      end_ = end;
    }

    void seek_last() override {
      const std::lock_guard lock(mutex_);
      go_before(end_ ? rows_.lower_bound(*end_) : rows_.end());
    }

    void next() override {
      const std::lock_guard lock(mutex_);
      go_to(rows_.upper_bound(key_));
    }

    void previous() override {
      const std::lock_guard lock(mutex_);
      go_before(rows_.lower_bound(key_));
    }

   private:
    void go_before(Rows::const_iterator row) { go_to(row == rows_.begin() ? rows_.end() : std::prev(row)); }

    void go_to(Rows::const_iterator row) {
      is_valid_ = row != rows_.end() && row->first >= from_ && (!end_ || row->first < *end_);
      if (!is_valid_) return;
      row_ = *row;
      key_ = row_.first;
      value_ = row_.second;
    }

    std::mutex& mutex_;
    const Rows& rows_;
    std::string from_;
    std::optional<std::string> end_;
    std::pair<std::string, std::string> row_;
  };

  void write_to_log(const Steps& steps) {
    const std::lock_guard lock(mutex_);
    append(*journal_.log, steps);
    unsynced_.emplace_back(steps.first, steps.last);
    apply_steps(steps.bytes, journal_.rows);
  }

  void sync_log() {
    check(journal_.log->sync());
    unsynced_.clear();
  }

  void append(client::File& file, const Steps& steps) {
    check(failure_ ? failure_ : file.append(frame_of(++journal_.last_number, steps)));
  }

  void check(std::error_code error) {
    if (!error) return;
    failure_ = error;
    throw Exception(state_failure(settings().path, "write", error.message()));
  }

  std::mutex mutex_;
  Journal journal_;
  /// The first and last key of each write that the log may yet lose.
  std::vector<std::pair<std::string, std::string>> unsynced_;
  /// Nothing may follow a frame that was written in part.
  std::error_code failure_;
};

}  // namespace

Result<std::shared_ptr<Database>> open_journal_database(const Database::Settings& settings) {
  Journal journal;
  auto ready =
      files::is_there(settings.path) ? replay(settings.path, journal) : files::make_private_folder(settings.path);
  if (ready) ready = start_files(settings.path, journal);
  if (!ready) return ready.error();
  return std::make_shared<JournalDatabase>(settings, std::move(journal));
}

}  // namespace weir::streams
