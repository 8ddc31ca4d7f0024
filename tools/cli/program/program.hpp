#pragma once

#include <functional>
#include <stop_token>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <weir/properties.hpp>

/// What the weir command and the examples have in common.
namespace weir::program {

/// Adds `-F FILE`, `-b/--bootstrap-server` and `-X key=value`. Parsing sets them in `properties`, in that order.
/// A file that cannot be read ends the program, unless there is an `on_bad_file` to take its error.
void add_client_options(CLI::App& app, Properties& properties, std::function<void(const Error&)> on_bad_file = {});

/// Parses the command line, runs `body` and returns the exit status: 0, or after one line on standard error, 2 for
/// bad usage and 1 if `body` throws. The first SIGINT or SIGTERM requests a stop on the token, and another, a second or
/// more later, ends the process. Writing to a closed pipe fails with EPIPE. Call it from `main`, before any thread is
/// started.
int run(CLI::App& app, int argc, const char* const* argv, const std::function<void(std::stop_token)>& body);

}  // namespace weir::program
