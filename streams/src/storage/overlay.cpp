#include "streams/src/storage/overlay.hpp"

namespace weir::streams {
namespace {

using detail::ByteReader;
using detail::KeyRange;
using detail::StoredEntry;

std::optional<StoredEntry> stored(const WriteBuffer::Entry* entry) {
  if (entry == nullptr || entry->deleted) return std::nullopt;
  return StoredEntry{entry->key(), *entry->value(), entry->timestamp};
}

}  // namespace

std::optional<StoredEntry> Overlay::get(std::string_view key, const ByteReader* below) const {
  const Entry* entry = buffer_.find(key);
  return entry != nullptr || below == nullptr ? stored(entry) : below->get(key);
}

std::optional<StoredEntry> Overlay::first_in(KeyRange range, const ByteReader* below) {
  if (buffer_.empty()) return below == nullptr ? std::nullopt : below->first_in(range);
  catch_up();
  const Entry* own = live_.first_in(range);
  if (below == nullptr) return stored(own);
  const auto visible = has_deletes_ ? first_visible(range, own, *below) : below->first_in(range);
  return visible && (own == nullptr || visible->key < own->key()) ? visible : stored(own);
}

std::optional<StoredEntry> Overlay::last_in(KeyRange range, const ByteReader* below) {
  if (buffer_.empty()) return below == nullptr ? std::nullopt : below->last_in(range);
  catch_up();
  const Entry* own = live_.last_in(range);
  if (below == nullptr) return stored(own);
  const auto visible = has_deletes_ ? last_visible(range, own, *below) : below->last_in(range);
  return visible && (own == nullptr || visible->key > own->key()) ? visible : stored(own);
}

void Overlay::forget() {
  live_.clear();
  has_deletes_ = false;
  hidden_.clear();
  history_seen_ = 0;
  generation_ = buffer_.generation();
}

void Overlay::catch_up() {
  if (generation_ != buffer_.generation()) forget();
  for (const Entry* entry : buffer_.history().subspan(history_seen_)) {
    if (entry->deleted) {
      live_.erase(entry);
      has_deletes_ = true;
    } else {
      live_.insert(entry);
    }
  }
  history_seen_ = buffer_.history().size();
}

std::optional<StoredEntry> Overlay::first_visible(const KeyRange& range, const Entry* own, const ByteReader& below) {
  std::optional<StoredEntry> found;
  int deletes = 0;
  for (KeyRange rest = range; hidden_.skip_first(rest); ++deletes) {
    const auto next = below.first_in(rest);
    if (!next || (own != nullptr && next->key >= own->key()) || buffer_.find(next->key) == nullptr) {
      found = next;
      break;
    }
    rest.from = probe_.assign(next->key) += '\0';
  }
  if (deletes >= Gaps::deletes_worth_noting) hidden_.add({range.from, found ? found->key : range.end});
  return found;
}

std::optional<StoredEntry> Overlay::last_visible(const KeyRange& range, const Entry* own, const ByteReader& below) {
  std::optional<StoredEntry> found;
  int deletes = 0;
  for (KeyRange rest = range; hidden_.skip_last(rest); ++deletes) {
    const auto next = below.last_in(rest);
    if (!next || (own != nullptr && next->key <= own->key()) || buffer_.find(next->key) == nullptr) {
      found = next;
      break;
    }
    rest.end = probe_.assign(next->key);
  }
  if (deletes >= Gaps::deletes_worth_noting) {
    hidden_.add({found ? std::string_view(probe_.assign(found->key) += '\0') : range.from, range.end});
  }
  return found;
}

}  // namespace weir::streams
