#include "serde/src/json/characters.hpp"

#include <algorithm>
#include <cstddef>

#include "serde/src/json/failure.hpp"
#include "serde/src/json/reader.hpp"

namespace weir::detail {

void refuse_json_characters(std::string_view text) {
  constexpr auto syntax = JsonFailure::Subject::syntax;
  const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
  bool in_string = false;
  bool is_escaped = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char next = text[i];
    if (!is_ascii(next)) {
      const std::string_view run(text.begin() + i, std::find_if(text.begin() + i, text.end(), is_ascii));
      if (!json_reader_accepts(run)) throw JsonFailure(syntax, "UTF-8", i);
      i += run.size() - 1;
    } else if (in_string && next < ' ') {
      throw JsonFailure(syntax, "a closing quote, or an escape for a control character", i);
    } else if (next == '"' && !is_escaped) {
      in_string = !in_string;
    }
    is_escaped = next == '\\' && !is_escaped;
  }
  throw JsonFailure(syntax, "a closing quote", text.size());
}

}  // namespace weir::detail
