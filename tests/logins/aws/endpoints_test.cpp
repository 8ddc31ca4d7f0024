// These compare text only, and connect to nothing.

#include "logins/src/aws/endpoints.hpp"

#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

using namespace logins::aws;

Settings settings_with(const logins::Fields& variables, const logins::Fields& profile = {}) {
  return {[variables](const char* name) { return logins::field(variables, name); }, profile};
}

TEST_CASE("A broker's name tells its region only if it is MSK's", "[aws]") {
  CHECK(region_of_host("b-1.kafka.us-east-1.c2.kafka.eu-west-1.amazonaws.com") == "eu-west-1");
  CHECK(region_of_host("BOOT-X.c1.kafka-serverless.us-gov-west-1.amazonaws.com.") == "us-gov-west-1");
  CHECK(region_of_host("b-1.a.b.c3.kafka.cn-north-1.amazonaws.com.cn") == "cn-north-1");
  for (const char* host : {"kafka.my-prod-1.example.com", "a.elb.eu-west-1.amazonaws.com", "kafka..aws", ".aws", ""}) {
    CHECK(region_of_host(host).empty());
  }
}

TEST_CASE("Each of AWS's endpoints has its usual address, and moves with its variable", "[aws]") {
  const Settings none = settings_with({});
  CHECK(*sts_url(none, "eu-west-1") == "https://sts.eu-west-1.amazonaws.com/");
  CHECK(*sts_url(none, "cn-north-1") == "https://sts.cn-north-1.amazonaws.com.cn/");
  CHECK(*sts_url(settings_with({{"AWS_USE_FIPS_ENDPOINT", "true"}}), "us-east-1") ==
        "https://sts-fips.us-east-1.amazonaws.com/");
  CHECK(*sts_url(settings_with({{"AWS_ENDPOINT_URL", "http://a"}}), "r") == "http://a");
  CHECK(*sts_url(settings_with({{"AWS_ENDPOINT_URL", "http://a"}, {"AWS_ENDPOINT_URL_STS", "http://b"}}), "r") ==
        "http://b");
  CHECK(!sts_url(none, "example.com/"));

  CHECK(*instance_metadata_url(none) == "http://169.254.169.254");
  CHECK(*instance_metadata_url(settings_with({{"AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "IPv6"}})) ==
        "http://[fd00:ec2::254]");
  CHECK(*instance_metadata_url(settings_with({}, {{"ec2_metadata_service_endpoint", "http://a/"}})) == "http://a");
  CHECK(instance_metadata_url(settings_with({{"AWS_EC2_METADATA_DISABLED", "TRUE"}}))->empty());

  CHECK(container_url(none)->empty());
  CHECK(*container_url(settings_with({{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/a"}})) ==
        "http://169.254.170.2/v2/a");
  const auto is_allowed = [](const char* url) {
    return container_url(settings_with({{"AWS_CONTAINER_CREDENTIALS_FULL_URI", url}})).has_value();
  };
  CHECK(is_allowed("http://169.254.170.23/v1/credentials"));
  CHECK(is_allowed("https://a.invalid/"));
  CHECK(!is_allowed("http://a.invalid/"));
}

}  // namespace
}  // namespace weir::test
