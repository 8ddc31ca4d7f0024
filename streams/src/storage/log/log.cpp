#include "streams/src/storage/log/log.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace weir::streams {
namespace {

constexpr std::string_view seal_key = "s";
constexpr std::size_t stretch_bytes = 64 << 10;
/// Beyond it, a place would stand for two records.
constexpr Address longest_log = Address{std::numeric_limits<Place>::max()} * LogRecord::alignment;

}  // namespace

std::optional<Log::Seal> Log::inspect() {
  const auto extents = files_.find();
  // Nothing is in memory, wherever the files end.
  pages_ = pages_from(std::numeric_limits<Address>::max());
  for (std::size_t i = 0; i < extents.size(); ++i) {
    if (i == 0 || extents[i - 1].end != extents[i].begin) unbroken_from_ = extents[i].begin;
  }
  for (auto file = extents.rbegin(); file != extents.rend(); ++file) {
    if (auto seal = last_seal_in(*file, file == extents.rbegin())) return seal;
  }
  if (!extents.empty() && extents.front().begin != 0) files_.condemn("a file is missing or cut short");
  return std::nullopt;
}

std::optional<Log::Seal> Log::open() {
  auto seal = inspect();
  const Address sealed = seal ? seal->end : 0;
  pages_ = pages_from(sealed);
  files_.cut(sealed);
  return seal;
}

std::optional<Log::Seal> Log::last_seal_in(LogFiles::Extent file, bool is_last) const {
  std::optional<Seal> seal;
  Stretch stretch{.end = file.begin};
  do {
    read_intact(stretch.end, file.end, stretch);
    for (const auto& [address, record] : stretch.records) {
      if (record.kind == LogRecord::Kind::note && record.key == seal_key) {
        seal = Seal{std::string(record.value), address + record.size()};
      }
    }
  } while (!stretch.records.empty());
  if (!is_last && (!seal || seal->end != file.end)) files_.condemn("a record fails its checksum");
  return seal;
}

void Log::begin_at(Address address) {
  if (address < unbroken_from_) files_.condemn("a file is missing or cut short");
  begin_ = address;
}

void Log::warm(Address from) {
  LogPages warmed = pages_from(from);
  while (warmed.end() < end()) {
    const std::span<char> room = warmed.room();
    warmed.advance(files_.read(warmed.end(), room.first(std::min<std::size_t>(room.size(), end() - warmed.end()))));
  }
  pages_ = std::move(warmed);
}

LogRecord Log::read_copy(Address address, std::string& buffer) const {
  if (address >= end() || end() - address < LogRecord::header_size) files_.condemn("its index leads past its end");
  const std::size_t available = end() - address;
  const std::size_t guess = std::min(usual_size_, available);
  if (buffer.size() < guess) buffer.resize(guess);
  copy(address, {buffer.data(), guess});
  const std::size_t size = LogRecord::size_at(buffer.data());
  if (size > available) files_.condemn("a record fails its checksum");
  if (size > guess) {
    if (buffer.size() < size) buffer.resize(size);
    copy(address + guess, {buffer.data() + guess, size - guess});
  }
  if (address < pages_.begin() && !LogRecord::is_intact(buffer.data(), address)) {
    files_.condemn("a record fails its checksum");
  }
  return LogRecord::at(buffer.data());
}

void Log::copy(Address from, std::span<char> into) const {
  while (!into.empty()) {
    std::size_t count = 0;
    if (from < pages_.begin()) {
      count = files_.read(from, into.first(std::min<std::size_t>(into.size(), pages_.begin() - from)));
    } else {
      const std::span<const char> rest = pages_.from(from);
      count = std::min(into.size(), rest.size());
      std::copy_n(rest.data(), count, into.data());
    }
    from += count;
    into = into.subspan(count);
  }
}

void Log::read_stretch(Address from, Stretch& stretch) const {
  read_intact(from, end(), stretch);
  if (stretch.records.empty()) files_.condemn("a record fails its checksum");
}

void Log::read_intact(Address from, Address limit, Stretch& stretch) const {
  std::string& bytes = stretch.bytes;
  bytes.resize(std::min<std::size_t>(stretch_bytes, limit - from));
  copy(from, bytes);
  if (bytes.size() >= LogRecord::header_size) {
    if (const std::size_t first = LogRecord::size_at(bytes.data()); first > bytes.size() && first <= limit - from) {
      bytes.resize(first);
      copy(from + stretch_bytes, std::span(bytes).subspan(stretch_bytes));
    }
  }
  stretch.records.clear();
  stretch.end = from;
  for (std::string_view rest = bytes; rest.size() >= LogRecord::header_size;) {
    const std::size_t size = LogRecord::size_at(rest.data());
    if (size > rest.size() || (stretch.end < pages_.begin() && !LogRecord::is_intact(rest.data(), stretch.end))) break;
    stretch.records.push_back({stretch.end, LogRecord::at(rest.data())});
    stretch.end += size;
    rest.remove_prefix(size);
  }
}

Address Log::append(const LogRecord& record) {
  const Address address = end();
  const std::size_t size = record.size();
  if (address + size - begin_ > longest_log) [[unlikely]] {
    throw Exception({ErrorCode::message_too_large, "a store's log has reached 32 GiB; give it Storage::rocksdb()"});
  }
  if (const std::span<char> room = pages_.room(); size <= room.size()) [[likely]] {
    record.write_to(room.data(), address);
    pages_.advance(size);
  } else {
    const auto bytes = std::make_unique_for_overwrite<char[]>(size);
    record.write_to(bytes.get(), address);
    pages_.append({bytes.get(), size});
    // The records that cross a page are a fair sample, and lean to the large ones.
    usual_size_ = std::clamp<std::size_t>((3 * usual_size_ + size + size / 4) / 4, 64, LogPages::page_size);
  }
  return address;
}

void Log::give_up_before(Address address) { begin_ = std::max(begin_, address); }

void Log::save(std::string_view note, std::size_t file_size) {
  append({.kind = LogRecord::Kind::note, .key = seal_key, .value = note});
  files_.save(pages_.pieces_from(files_.queued()), begin_, file_size);
}

void Log::free_memory(std::size_t bytes) {
  const Address wanted = bytes == 0 ? 0 : pages_.begin() + bytes + LogPages::page_size - 1;
  pages_.drop_before(std::min(std::max(wanted, begin_), files_.saved()));
}

void Log::clear() {
  files_.clear();
  pages_ = pages_from(0);
  begin_ = 0;
}

}  // namespace weir::streams
