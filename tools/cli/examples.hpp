#pragma once

/// What each command's `--help` ends with.
namespace weir::cli::examples {

inline constexpr const char* weir = R"(Examples:
  weir doctor -b localhost:9092
  weir topics create fruit -b localhost:9092 --partitions 3
  echo apple | weir produce -b localhost:9092 -t fruit
  weir consume -b localhost:9092 -t fruit -e)";

inline constexpr const char* consume = R"(Examples:
  weir consume -b localhost:9092 -t orders -o -10 -e            # the last ten of each partition
  weir consume -b localhost:9092 -t orders,refunds -o s@-15m -J # JSON, from 15 minutes ago
  weir consume -b localhost:9092 -t counts -K ' ' -s key=windowed:string:60000 -s value=long
  weir consume -b localhost:9092 -t orders -r http://localhost:8081 -s value=avro)";

inline constexpr const char* produce = R"(Examples:
  printf 'apple:1\npear:2\n' | weir produce -b localhost:9092 -t fruit -K :
  weir produce -b localhost:9092 -t lines -l first.txt second.txt   # a record per line
  weir produce -b localhost:9092 -t images -k logo logo.png         # a record per file
  echo apple | weir produce -b localhost:9092 -t fruit --tombstones
  weir produce -b localhost:9092 -t orders -r http://localhost:8081 -s value=avro -l orders.jsonl
  weir produce -F client.properties -t orders --value-schema order.proto -l orders.jsonl)";

inline constexpr const char* cluster = R"(Examples:
  weir cluster -b localhost:9092
  weir cluster -F client.properties --json)";

inline constexpr const char* topics = R"(Examples:
  weir topics list -b localhost:9092
  weir topics describe orders -b localhost:9092 --json
  weir topics create prices -b localhost:9092 --partitions 6 --config cleanup.policy=compact
  weir topics alter prices -b localhost:9092 --config retention.ms=-1 --execute
  weir topics delete orders refunds -b localhost:9092 --execute)";

inline constexpr const char* groups = R"(Examples:
  weir groups list -b localhost:9092
  weir groups describe ledger -b localhost:9092 --watch
  weir groups reset ledger -b localhost:9092 -o s@2025-01-31T09:30:00Z
  weir groups reset ledger -b localhost:9092 -t orders:3 --shift 1 --execute   # skip one record)";

inline constexpr const char* streams = R"(Examples:
  weir streams describe word-count -b localhost:9092
  weir streams reset word-count -b localhost:9092             # shows the plan
  weir streams reset word-count -b localhost:9092 --execute
  weir streams accept word-count word-count-counts-changelog -b localhost:9092 --execute)";

inline constexpr const char* schema = R"(Examples:
  weir schema list -r http://localhost:8081
  weir schema show orders-value -r http://localhost:8081 --version 2
  weir schema register orders-value order.avsc -F client.properties
  weir schema generate --subject orders-value -r http://localhost:8081
  weir schema generate schemas/*.avsc -o events.hpp --namespace shop::events)";

inline constexpr const char* doctor = R"(Examples:
  weir doctor -b localhost:9092
  weir doctor -r https://registry.example.com
  weir doctor -F client.properties --json)";

}  // namespace weir::cli::examples
