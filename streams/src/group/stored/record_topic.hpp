#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>

#include <weir/admin.hpp>
#include <weir/producer_config.hpp>

#include "streams/src/group/stored/application_record.hpp"
#include "streams/src/group/stored/topic_reader.hpp"

namespace weir::streams {

/// What the entries of an application's record topic come to.
struct Recollection {
  /// Whether the topic exists, and this login may use it.
  bool is_available = false;
  bool is_forbidden = false;
  /// With the members' notes applied.
  std::optional<ApplicationRecord> record{};
  /// The topics that `weir streams accept` has named since the record was written.
  std::set<std::string> accepted{};

  const RecordedTopic* find(const std::string& topic) const { return record ? record->find(topic) : nullptr; }
};

/// The one partition in which an application keeps its record. An entry's key says what it is: a leader's "record",
/// which replaces all before it, a member's "note", or the command's "accept". A record counts only at the offset that
/// its writer saw as the end, so of two leaders one loses, and no note is overlooked. Failures throw.
class RecordTopic {
 public:
  /// `admin` and `reader` must outlive it.
  RecordTopic(const std::string& application_id, Admin& admin, const TopicReader& reader, ProducerConfig producer,
              std::stop_token stop);

  const std::string& name() const { return name_; }
  NewTopic specification() const;

  /// Fetches nothing if the topic is as it was at the last call. The result lives until the next.
  const Recollection& read();
  /// Fails with `Recovery::retry` if anything was added since `read`.
  void write(ApplicationRecord record);
  void add_note(const ApplicationRecord& note);

 private:
  void refresh();
  void take(const weir::Record& entry, Recollection& recollection) const;
  std::int64_t append(std::string_view key, const std::string& value);

  std::string name_;
  Admin& admin_;
  const TopicReader& reader_;
  ProducerConfig producer_;
  std::stop_token stop_;
  /// These two say how far `recollection_` goes.
  std::string id_;
  std::int64_t end_ = -1;
  Recollection recollection_;
};

}  // namespace weir::streams
