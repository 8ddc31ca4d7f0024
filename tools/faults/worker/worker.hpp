#pragma once

#include <cstdint>
#include <stop_token>
#include <string_view>

#include <weir/properties.hpp>
#include <weir/result.hpp>

namespace weir::streams {
class Topology;
}

/// The Weir programs that tools/chaos runs. Each tells what it has done in a journal, which history.py describes.
namespace weir::chaos {

/// Adds whole lines to the journal on standard output. They survive a SIGKILL that follows. Thread-safe.
void journal(std::string_view lines);

/// Notes an error that the application is meant to live with.
void journal_if_failed(const Result<void>& result);

/// Runs a streams application until `stop`. Throws the error that stops it sooner.
void run_application(const streams::Topology& work, const Properties& properties, const std::stop_token& stop);

/// The event time that one round of `feed` covers, in milliseconds. It is the grace of every operator.
constexpr std::int64_t round_span = 1000;
/// The operators regroup their input by its value modulo this.
constexpr std::int64_t groups = 5;

/// Writes the input of `operate` until `stop`, and then closes its windows. It must run only once.
void feed(const Properties& properties, const std::stop_token& stop);

/// Runs windows, joins and punctuators in a streams application, until `stop`.
void operate(const Properties& properties, const std::stop_token& stop);

/// Aggregates the events in a streams application, until `stop`.
void tally(const Properties& properties, const std::stop_token& stop);

}  // namespace weir::chaos
