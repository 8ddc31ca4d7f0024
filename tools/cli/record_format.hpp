#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/record.hpp>
#include <weir/result.hpp>

#include "tools/cli/decoder.hpp"

namespace weir::cli {

/// As typed, with escapes.
struct FormatOptions {
  /// Takes precedence over the two delimiters.
  std::optional<std::string> format{};
  std::optional<std::string> key_delimiter{};
  std::string delimiter = "\n";
  /// Each is "key=TYPE", "value=TYPE", or "TYPE" for both.
  std::vector<std::string> types{};
  bool print_null = false;
  bool json = false;
};

/// Prints records as kcat does.
class RecordFormat {
 public:
  /// Throws if an option is malformed. For a terminal, it escapes the control characters that records hold.
  RecordFormat(const FormatOptions& options, const Properties& properties, bool is_for_terminal, std::stop_token stop);

  /// Appends to `out`. Fails, appending nothing, if the key or value does not fit its type, or its schema cannot be
  /// fetched.
  Result<void> print(const RecordView& record, std::string& out) const;

 private:
  /// Literal text, then what a token such as 'k' stands for. Zero stands for nothing.
  struct Piece {
    std::string text{};
    char token = 0;
  };

  void parse(std::string_view format);
  Result<void> print_json(const RecordView& record, std::string& out) const;
  Result<void> print_pieces(const RecordView& record, std::string& out) const;
  Result<void> print_token(char token, const RecordView& record, std::string& out) const;
  Result<void> print_bytes(const RecordView& record, RecordPart part, std::string& out) const;

  std::vector<Piece> pieces_;
  Decoder key_decoder_;
  Decoder value_decoder_;
  bool print_null_;
  bool is_json_;
  bool is_for_terminal_;
  std::stop_token stop_;
};

}  // namespace weir::cli
