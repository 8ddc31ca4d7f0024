// One libFuzzer program for all targets. libFuzzer leaves the options that start with two dashes to us:
//   --list                        prints the targets' names
//   --target=NAME --seeds=FOLDER  writes that target's seeds into the folder, and fuzzes it

#include <array>
#include <cstdlib>
#include <fstream>
#include <span>

#include <fmt/core.h>

#include "tests/fuzz/target.hpp"

namespace weir::fuzz {
namespace {

constexpr std::array targets{
    &responses_target,     &frames_target,          &records_target,         &codecs_target, &consumer_group_target,
    &streams_group_target, &commit_metadata_target, &internal_topics_target, &scram_target,  &properties_target,
    &json_target,          &values_target,          &state_log_target,       &avro_target,   &jks_target};

const Target* chosen = nullptr;

void write_seeds(std::string_view folder) {
  int number = 0;
  for (const std::string& seed : chosen->seeds()) {
    std::ofstream file(fmt::format("{}/seed-{}", folder, ++number), std::ios::binary);
    invariant((file << seed).flush().good(), "the folder for seeds can be written");
  }
}

void read_options(std::span<char*> arguments) {
  std::string_view seeds;
  for (const std::string_view argument : arguments) {
    if (argument.starts_with("--seeds=")) seeds = argument.substr(argument.find('=') + 1);
    for (const Target* target : targets) {
      if (argument == "--list") fmt::print("{}\n", target->name);
      if (argument == fmt::format("--target={}", target->name)) chosen = target;
    }
    if (argument == "--list") std::exit(0);
  }
  if (chosen == nullptr) {
    fmt::print(stderr, "--target=NAME is required; --list prints the names\n");
    std::exit(2);
  }
  if (!seeds.empty()) write_seeds(seeds);
}

}  // namespace
}  // namespace weir::fuzz

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  weir::fuzz::read_options({*argv, static_cast<std::size_t>(*argc)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  weir::fuzz::chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
