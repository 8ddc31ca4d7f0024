#include "logins/src/aws/signer.hpp"

#include <random>
#include <sstream>

#include <absl/strings/escaping.h>

#include "tests/support/catch.hpp"
#include "tests/support/judges.hpp"
#include "tests/support/process.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {
namespace {

using namespace logins;

Fields random_case(std::mt19937& random) {
  const auto word = [&random](std::string_view alphabet, std::size_t length) {
    std::string text(length, ' ');
    for (char& c : text) c = alphabet[random() % alphabet.size()];
    return text;
  };
  constexpr std::string_view base64 = "ABCXYZabcxyz0189+/=-_.~%&";
  const std::string region = std::array{"us-east-1", "eu-central-2", "us-gov-west-1", "cn-north-1"}[random() % 4];
  return {
      {"id", "MADEUP" + word("ABCDEFGH234567", 14)},
      {"secret", word(base64, 1 + random() % 100)},
      {"token", word(base64, random() % 2 == 0 ? 0 : random() % 1'000)},
      {"region", region},
      {"host", "b-1." + word("abcxyz019", 8) + ".invalid"},
      {"url", std::array{"https://sts.invalid/", "http://sts.invalid:4566", "https://a.invalid/sts/"}[random() % 3]},
      {"body", http::form({{"Action", "AssumeRole"}, {"RoleArn", word(base64, 40)}})},
      {"now", std::to_string(Timestamp{1'000} * static_cast<Timestamp>(random()) + 999)}};
}

/// Without the name of the client, which is not signed.
std::string signed_url(const std::string& token) {
  std::string url;
  REQUIRE(absl::WebSafeBase64Unescape(token, &url));
  return url.substr(0, url.find("&User-Agent="));
}

TEST_CASE("Signatures agree with AWS's MSK signer and with botocore", "[aws]") {
  std::mt19937 random(1);
  std::vector<Fields> cases(500);
  std::string input;
  for (Fields& each : cases) input += to_json(each = random_case(random)) + '\n';

  // With an environment of its own, in which every source of credentials is off.
  const TemporaryDirectory home;
  std::istringstream verdicts(
      output_of({{"env", "-i", "HOME=" + home.path().string(), "AWS_EC2_METADATA_DISABLED=true",
                  "AWS_CONFIG_FILE=/dev/null", "AWS_SHARED_CREDENTIALS_FILE=/dev/null", "AWS_ENDPOINT_URL=off",
                  "AWS_ENDPOINT_URL_STS=off", judge_python(), "-B", source_path("tests/aws_signer/judge.py")},
                 input}));

  for (const Fields& each : cases) {
    CAPTURE(to_json(each));
    std::string line;
    REQUIRE(std::getline(verdicts, line));
    const Fields verdict = parse_json_fields(line).value();
    const aws::Credentials keys{each.at("id"), each.at("secret"), each.at("token")};
    const aws::Signing signing{keys, each.at("region"), std::stoll(each.at("now"))};

    const std::string token = aws::msk_token(signing);
    CHECK_THAT(token, !mentions("="));
    REQUIRE(signed_url(token) == signed_url(verdict.at("token")));

    Fields payload = parse_json_fields(verdict.at("payload")).value();
    payload.insert({{"version", "2020_10_22"}, {"host", each.at("host")}, {"user-agent", "weir"}});
    REQUIRE(aws::msk_payload(signing, each.at("host")) == to_json(payload));

    const http::Pairs headers = aws::sts_headers(signing, *http::parse_url(each.at("url")), each.at("body"));
    REQUIRE(headers.back().second == verdict.at("authorization"));
  }
}

}  // namespace
}  // namespace weir::test
