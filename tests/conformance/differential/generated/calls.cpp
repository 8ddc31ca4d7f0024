#include "tests/conformance/differential/generated/calls.hpp"

#include <sstream>
#include <stdexcept>

namespace weir::differential {
namespace {

using namespace std::chrono_literals;
using std::string;
using Stream = ws::Stream<string, Text>;
using Grouping = ws::GroupedStream<string, Text>;
using Table = ws::Table<string, string>;
using Store = ws::Materialized<string, string>;

/// Short, however many records have gone into it.
Text blend(const Text& a, const Text& b) {
  return initial(b ? b : a) + std::to_string((7 * number(a) + 3 * number(b) + (a ? 1 : 0) + (b ? 2 : 0)) % 100);
}

bool passes(const string& /*key*/, const Text& value) { return number(value) % 4 != 0; }
Text changed(const Text& value) { return number(value) % 9 == 0 ? Text() : blend(value, Text()); }
std::vector<Text> copies(const Text& value) { return std::vector<Text>(number(value) % 3, value); }
string other_key(const string& /*key*/, const Text& value) { return {static_cast<char>('a' + number(value) % 3)}; }
Text reference(const Text& value) { return number(value) % 5 == 0 ? Text() : other_key({}, value); }
Text fold(const string& /*key*/, const Text& value, const string& all) { return blend(all, value); }
string count_text(const string& key, std::int64_t count) { return initial(key) + std::to_string(count); }

std::pair<string, string> regroup(const string& key, const string& value) { return {other_key(key, value), value}; }
// A sum is 0 only if its group is empty.
Text add_row(const string& /*key*/, const string& value, const string& sum) {
  return "s" + std::to_string(number(sum) + number(value) + 1);
}
Text subtract_row(const string& /*key*/, const string& value, const string& sum) {
  const std::int64_t rest = number(sum) - number(value) - 1;
  return rest <= 0 ? Text() : "s" + std::to_string(rest);
}

std::pair<string, Text> without_window(const ws::Windowed<string>& key, const Text& value) {
  return {key.key, value ? blend("w" + std::to_string(key.window.start % 100), value) : value};
}

class Caller {
 public:
  explicit Caller(ws::Builder& builder) : global_(builder.global_table<string, string>("global")) {
    for (const char* topic : {"in", "more"}) streams_.push_back(builder.stream<string, Text>(topic));
    for (int i = 0; i < source_tables; ++i) tables_.push_back(builder.table<string, string>("t" + std::to_string(i)));
    groupings_.push_back(streams_.front().group_by_key());
  }

  void make(const string& call) {
    std::istringstream(call) >> operator_ >> first_ >> second_ >> name_ >> store_.name;
    has_store_ = store_.name != "-";
    if (name_ == "-") name_.clear();
    if (store_.name.size() == 1) store_.name.clear();

    if (const auto stream = make_stream()) {
      streams_.push_back(*stream);
    } else if (const auto table = make_table()) {
      tables_.push_back(*table);
    } else if (is("group_by")) {
      groupings_.push_back(first(streams_).group_by(other_key, {name_}));
    } else if (is("group_by_key")) {
      groupings_.push_back(first(streams_).group_by_key({name_}));
    } else {
      throw std::invalid_argument("there is no operator " + operator_);
    }
  }

  void write_results() const {
    for (std::size_t i = 2; i < streams_.size(); ++i) streams_[i].to("stream-" + std::to_string(i - 2));
    for (std::size_t i = source_tables; i < tables_.size(); ++i) {
      tables_[i].to_stream().to("table-" + std::to_string(i - source_tables));
    }
  }

 private:
  bool is(std::string_view name) const { return operator_ == name; }

  template <class T>
  const T& first(const std::vector<T>& items) const {
    return items.rbegin()[first_ % std::ssize(items)];
  }
  template <class T>
  const T& second(const std::vector<T>& items) const {
    return items.rbegin()[second_ % std::ssize(items)];
  }

  std::optional<Stream> make_stream() const {
    const Stream& stream = first(streams_);
    if (is("filter")) return stream.filter(passes, name_);
    if (is("map_values")) return stream.map_values(changed, name_);
    if (is("flat_map_values")) return stream.flat_map_values(copies, name_);
    if (is("select_key")) return stream.select_key(other_key, name_);
    if (is("branch")) return stream.split(name_).branch(passes);
    if (is("merge")) return stream.merge(second(streams_), name_);
    if (is("repartition")) return stream.repartition({}, name_);
    if (is("to_stream")) return first(tables_).to_stream(name_);

    const auto windows = ws::JoinWindows::within(5ms, 3ms);
    if (is("join")) return stream.join(second(streams_), blend, windows, {name_, store_.name});
    if (is("left_join")) return stream.left_join(second(streams_), blend, windows, {name_, store_.name});
    if (is("outer_join")) return stream.outer_join(second(streams_), blend, windows, {name_, store_.name});
    if (is("lookup")) return stream.join(second(tables_), blend, {name_});
    if (is("left_lookup")) return stream.left_join(second(tables_), blend, {name_});
    if (is("global_lookup")) return stream.join(global_, other_key, blend, name_);
    if (is("global_left_lookup")) return stream.left_join(global_, other_key, blend, name_);
    return make_windows();
  }

  std::optional<Stream> make_windows() const {
    const Grouping& grouping = first(groupings_);
    const ws::TimeWindows hopping{.size = 10ms, .advance = 5ms, .grace = 3ms};
    if (is("hopping")) return flattened(grouping.windowed_by(hopping).aggregate(string("z"), fold, store_, name_));
    if (is("sliding")) {
      return flattened(grouping.windowed_by(ws::SlidingWindows{5ms, 3ms}).aggregate(string("z"), fold, store_, name_));
    }
    if (is("sessions")) {
      return flattened(grouping.windowed_by(ws::SessionWindows{5ms, 3ms}).reduce(blend, store_, name_));
    }
    return std::nullopt;
  }

  /// It is suppressed if the second operand, which has no other use, is odd.
  Stream flattened(const ws::Table<ws::Windowed<string>, string>& table) const {
    return (second_ % 2 == 1 ? table.suppress(ws::UntilWindowCloses{}) : table).to_stream().map(without_window);
  }

  std::optional<Table> make_table() const {
    const Table& table = first(tables_);
    const Stream& stream = first(streams_);
    if (is("to_table")) return has_store_ ? stream.to_table(store_, name_) : stream.to_table(name_);
    if (is("filter_rows")) return has_store_ ? table.filter(passes, store_, name_) : table.filter(passes, name_);
    if (is("map_rows")) return has_store_ ? table.map_values(changed, store_, name_) : table.map_values(changed, name_);
    if (is("suppress")) return table.suppress(ws::UntilTimeLimit{.limit = 5ms, .name = name_});
    if (is("regroup")) return table.group_by(regroup, {name_}).aggregate(string("s"), add_row, subtract_row, store_);

    const Grouping& grouping = first(groupings_);
    if (is("count")) {
      return (has_store_ ? grouping.count({store_.name}, name_) : grouping.count(name_)).map_values(count_text);
    }
    if (is("reduce")) return grouping.reduce(blend, store_, name_);
    if (is("aggregate")) return grouping.aggregate(string("z"), fold, store_, name_);
    if (is("cogroup")) {
      // Two unnamed groupings could need the same repartition topic.
      const Grouping other = second(streams_).group_by_key({"other" + std::to_string(tables_.size())});
      return stream.group_by_key().cogroup<string>(fold).cogroup(other, fold).aggregate("z", store_, name_);
    }
    return join_tables(table, second(tables_));
  }

  std::optional<Table> join_tables(const Table& left, const Table& right) const {
    if (is("join_rows")) return has_store_ ? left.join(right, blend, store_, name_) : left.join(right, blend, name_);
    if (is("left_join_rows")) {
      return has_store_ ? left.left_join(right, blend, store_, name_) : left.left_join(right, blend, name_);
    }
    if (is("outer_join_rows")) {
      return has_store_ ? left.outer_join(right, blend, store_, name_) : left.outer_join(right, blend, name_);
    }
    if (is("foreign_join")) return left.foreign_key_join(right, reference, blend, store_, {name_});
    if (is("foreign_left_join")) return left.foreign_key_left_join(right, reference, blend, store_, {name_});
    return std::nullopt;
  }

  ws::GlobalTable<string, string> global_;
  std::vector<Stream> streams_;
  std::vector<Grouping> groupings_;
  std::vector<Table> tables_;

  // The current call.
  string operator_;
  int first_ = 0;
  int second_ = 0;
  string name_;
  bool has_store_ = false;
  Store store_;
};

}  // namespace

void make_calls(ws::Builder& builder, const std::vector<string>& calls) {
  Caller caller(builder);
  for (const string& call : calls) caller.make(call);
  caller.write_results();
}

}  // namespace weir::differential
