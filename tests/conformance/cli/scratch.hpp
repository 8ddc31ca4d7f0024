#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "tests/conformance/cli/commands.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {

/// Files for the command to read.
class Scratch {
 public:
  std::string path(const std::string& name) const { return directory_.path() / name; }

  /// Returns the path.
  std::string write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

  /// Makes `name`.key and `name`.pem for 127.0.0.1, which is its own authority.
  void certify(const std::string& name) const {
    output_of({{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
                "/CN=" + name, "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path(name + ".key"), "-out",
                path(name + ".pem")}});
  }

  /// Runs what follows with every source of AWS credentials off or at `loopback_url`, and no other variable.
  Arguments without_aws(const std::string& loopback_url) const {
    return {"env",
            "-i",
            "HOME=" + path(""),
            "AWS_CONFIG_FILE=" + path("config"),
            "AWS_SHARED_CREDENTIALS_FILE=" + path("credentials"),
            "AWS_EC2_METADATA_DISABLED=true",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT=" + loopback_url,
            "AWS_ENDPOINT_URL_STS=" + loopback_url};
  }

 private:
  TemporaryDirectory directory_;
};

/// With the log at its most talkative.
inline Arguments doctor_with(const Arguments& settings) {
  Arguments command{build_path("bin/weir"), "doctor", "--json", "-m60", "-Xlog.level=debug"};
  for (const std::string& setting : settings) command.push_back(setting.starts_with('-') ? setting : "-X" + setting);
  return command;
}

/// Expects one problem, and that nothing shows the secret "hunter2".
inline void check_diagnosis(const Command& doctor, const std::string& step, const std::string& problem,
                            const std::string& advice) {
  const Outcome outcome = run(doctor);
  CAPTURE(outcome.out, outcome.err);
  CHECK(outcome.exit_code == 1);
  CHECK_THAT(outcome.err, mentions("1 problem"));
  CHECK_THAT(outcome.out + outcome.err, !mentions("hunter2"));
  CHECK_THAT(outcome.out, mentions(R"("step":")" + step + R"(","result":"failed")"));
  const std::size_t problem_at = outcome.out.find(R"("problem":)");
  const std::size_t advice_at = outcome.out.find(R"("advice":)");
  REQUIRE(advice_at != std::string::npos);
  CHECK_THAT(outcome.out.substr(problem_at, advice_at - problem_at), mentions(problem));
  CHECK_THAT(outcome.out.substr(advice_at), mentions(advice));
}

}  // namespace weir::test
