#include <memory>
#include <string>

#include <fmt/core.h>

#include <weir/streams/detail/store/store_layout.hpp>

#include "streams/src/storage/engine.hpp"
#include "streams/src/storage/files.hpp"
#include "streams/src/storage/log/log_table.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/testing/disk_process.hpp"

namespace weir::fuzz {
namespace {

using streams::LogRecord;
using streams::LogTable;

constexpr const char* log_folder = "/stores/0_0/s.log";

std::string log_file_at(streams::Address address) { return fmt::format("{}/{:016x}", log_folder, address); }

std::unique_ptr<LogTable> make_log_table() {
  streams::files::make_folders(log_folder);
  auto space = std::make_shared<streams::LogSpace>("/stores", std::make_shared<streams::LogSpace::Services>());
  return std::make_unique<LogTable>(log_folder, std::move(space), true);
}

/// Without this, the fuzzer would hardly ever get past a record.
void mend_checksums(std::string& bytes, streams::Address first) {
  for (std::size_t at = 0; bytes.size() - at >= LogRecord::header_size;) {
    const std::size_t size = LogRecord::size_at(&bytes[at]);
    if (size > bytes.size() - at) return;
    const std::string original = bytes.substr(at, size);
    LogRecord::at(original.data()).write_to(&bytes[at], first + at);
    at += size;
  }
}

void use_log_table(LogTable& table) {
  std::string buffer;
  streams::Log::Stretch stretch;
  for (streams::Address from = 0; from < table.log().end();) {
    for (const streams::Write& entry : table.read_live(from, stretch)) {
      invariant(table.get(entry.key, buffer).has_value(), "a live record is found by its key");
    }
  }
  const std::string key = detail::StoreLayout::segment_key(1) + "a";
  const streams::Write write{key, "new"};
  table.apply({&write, 1}, nullptr);
  table.expire(detail::StoreLayout::segment_key(1));
  table.clean(1 << 20);
  table.save("");
}

/// The input is two choices and the log's files.
void read_state_log(std::string_view input) {
  testing::MemoryDisk machine("machine");
  const test::DiskProcess process(machine);
  const auto table = make_log_table();
  const bool mends = take_choice(input, 8) != 0;
  const std::size_t memory = 64 * take_choice(input, 32);
  for (streams::Address address = 0; !input.empty();) {
    std::string bytes(take_message(input));
    if (mends) mend_checksums(bytes, address);
    streams::files::replace(log_file_at(address), bytes).value();
    address += bytes.size();
  }
  try {
    table->load(memory);
    use_log_table(*table);
  } catch (const Exception& failure) {
    invariant(streams::is_state_damage(failure.error()), "a log that cannot be read counts as damaged");
  }
}

/// Two saves, with each kind of record, and an index copy.
std::string sample_log() {
  testing::MemoryDisk machine("machine");
  const test::DiskProcess process(machine);
  auto table = make_log_table();
  table->load(0);
  for (const NullableBytes value : {NullableBytes("one"), NullableBytes("two"), NullableBytes()}) {
    for (const std::int64_t shelf : {0, 1}) {
      const std::string key = detail::StoreLayout::segment_key(shelf) + (value || shelf == 0 ? "a" : "b");
      const streams::Write write{key, value};
      table->apply({&write, 1}, nullptr);
    }
    if (value == "one") table->save("first");
  }
  streams::Shelves shelves;
  shelves[1].index.insert(7, 1);
  table->log().append({.kind = LogRecord::Kind::note, .key = "i", .value = encode_index_copy(shelves, 0)});
  table->save("second");
  table.reset();
  return streams::files::text_of(log_file_at(0)).value();
}

Inputs state_log_seeds() {
  const std::string log = sample_log();
  return {choice(0) + choice(0) + log, choice(1) + choice(0) + log, choice(1) + choice(31) + log + separator + log};
}

}  // namespace

constinit const Target state_log_target{"state_log", read_state_log, state_log_seeds};

}  // namespace weir::fuzz
