#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <weir/producer.hpp>

#include "tests/support/process.hpp"

namespace weir::test {

using Arguments = std::vector<std::string>;

Arguments operator+(Arguments first, const Arguments& second);

/// These two aim at the shared broker.
Arguments weir(const Arguments& arguments);
Arguments weir(const std::string& command, const std::string& topic);

void produce(const std::string& topic, const Arguments& options, const std::string& input);
/// To the end of the topic.
std::string consume(const std::string& topic, const Arguments& options = {});
/// For what the command cannot send.
void send_records(const std::vector<ProducerRecord>& records);

/// One a line.
std::string numbers(int first, int last);

/// Runs `script` in Bash, where "$@" is `command`.
Arguments in_pipeline(const std::string& script, const Arguments& command);
/// Runs `command` with its standard output and error on a terminal, which writes a line end as "\r\n".
Arguments on_terminal(const Arguments& command);

/// Evaluates a Python expression in which `j` is the parsed `json`, and returns the result as compact JSON.
std::string query(const std::string& json, const std::string& expression);

void check_failure(const Outcome& outcome, const std::string& cause);

}  // namespace weir::test
