#pragma once

#include <string>
#include <vector>

namespace weir::differential {

/// The cases in which Java is wrong. A topology that meets one names it, and is compared without what it affects.
/// Weir's results in those cases are judged by the models in tests/model/.
enum class JavaFault {
  /// A record past its grace changes what has closed: it joins, merges a session, or gives a second final result.
  /// The input then stays within the grace.
  takes_late_records,
  /// A final or unmatched result comes later or earlier than its window closes, with the headers of whichever record
  /// set it off. The input then ends with records that close all windows, and neither order nor headers are compared.
  closes_out_of_time,
  /// A record at the very end of its grace misses a session or partner that the store has let expire a millisecond
  /// early. The input then stays a millisecond clear of that.
  expires_early,
  /// An unmatched record whose window has ended comes out at once, without its grace. The input is then in order, and
  /// the store of unmatched records is not compared.
  skips_the_grace,
  /// An update has an old value that the table never forwarded. What follows a table's `group_by` is not compared, nor
  /// are the values in a suppression's changelog.
  wrong_old_values,
  /// A filter after an aggregation deletes a row that it never passed on. Such tombstones are not compared, nor is a
  /// suppression's changelog.
  deletes_missing_rows,
  /// An empty right value of a join by foreign key counts as missing. The input then has no empty values.
  loses_empty_values,
  /// Its faults pass through later operators, so only the names are compared.
  compounds_them,
};

/// The description, and then the records of each topic and key in their order, less what `faults` affect.
std::vector<std::string> comparable(const std::vector<std::string>& transcript, const std::vector<JavaFault>& faults);

/// The key of the records that close all windows.
inline constexpr const char* closing_key = "~close";

}  // namespace weir::differential
