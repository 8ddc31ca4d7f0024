#pragma once

#include <stop_token>
#include <string_view>

#include <weir/properties.hpp>
#include <weir/result.hpp>

/// The Weir programs that tools/chaos runs. Each tells what it has done in a journal, which history.py describes.
namespace weir::chaos {

/// Adds whole lines to the journal on standard output. They survive a SIGKILL that follows. Thread-safe.
void journal(std::string_view lines);

/// Notes an error that the application is meant to live with.
void journal_if_failed(const Result<void>& result);

/// Aggregates the events in a streams application, until `stop`.
void tally(const Properties& properties, const std::stop_token& stop);

}  // namespace weir::chaos
