#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <weir/version.hpp>

#include "tools/cli/admin/doctor.hpp"
#include "tools/cli/admin/groups.hpp"
#include "tools/cli/admin/streams_record.hpp"
#include "tools/cli/admin/streams_reset.hpp"
#include "tools/cli/admin/topics.hpp"
#include "tools/cli/consume.hpp"
#include "tools/cli/examples.hpp"
#include "tools/cli/produce.hpp"
#include "tools/cli/program/program.hpp"
#include "tools/cli/schema/generate.hpp"
#include "tools/cli/schema/subjects.hpp"
#include "tools/cli/streams/describe.hpp"

namespace weir::cli {
namespace {

using Action = std::function<void(const std::stop_token&)>;

/// Where parsing leaves its results. Only one command is parsed, so the commands share what they have in common.
struct Arguments {
  Action action{};
  ConsumeOptions consume{};
  ProduceOptions produce{};
  AdminOptions admin{};
  /// Of a topic, group or application.
  std::string name{};
  std::vector<std::string> topics{};
  bool all_configs = false;
  NewTopic new_topic{};
  ResetTarget reset_target{};
  StreamsResetOptions streams_reset{};
  GenerateOptions generate{};
  SubjectOptions subjects{};
  /// Why a file of `-F` is unread. Only the doctor goes on after that.
  std::optional<Error> bad_file{};
};

/// Unlike CLI11's own binding to an optional, this tells an empty argument from none.
CLI::Option* add_text(CLI::App& command, const std::string& name, std::optional<std::string>& text,
                      const std::string& description) {
  return command.add_option_function<std::string>(
      name, [&text](const std::string& given) { text = given; }, description);
}

/// It takes one argument each time that it is given, and so leaves the positional ones alone.
CLI::Option* add_repeated(CLI::App& command, const std::string& name, std::function<void(const std::string&)> take,
                          const std::string& description) {
  const auto take_each = [take = std::move(take)](const CLI::results_t& texts) {
    for (const std::string& text : texts) take(text);
    return true;
  };
  return command.add_option(name, take_each, description + "; may be repeated")->take_all();
}

CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<std::string>& list,
                      const std::string& description) {
  return add_repeated(command, name, [&list](const std::string& text) { list.push_back(text); }, description);
}

CLI::Option* add_seconds(CLI::App& command, const std::string& name, std::chrono::duration<double>& time,
                         const std::string& description) {
  const auto set = [&time, name](double seconds) {
    if (!(seconds > 0)) throw CLI::ValidationError(name, "the time must be positive");
    time = std::chrono::duration<double>(seconds);
  };
  return command.add_option_function<double>(name, set, fmt::format("{}; {} by default", description, time.count()))
      ->type_name("SECONDS");
}

void add_partition(CLI::App& command, std::optional<std::int32_t>& chosen) {
  const auto set = [&chosen](std::int32_t partition) {
    if (partition < -1) throw CLI::ValidationError("-p", "the partition must be -1 or more");
    if (partition >= 0) chosen = partition;
  };
  command.add_option_function<std::int32_t>("-p", set, "Only this partition")->type_name("N");
}

CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& description, ClientOptions& client,
                      Arguments& arguments, Action action, std::function<void(const Error&)> on_bad_file = {}) {
  CLI::App& command = *parent.add_subcommand(name, description);
  program::add_client_options(command, client.properties, std::move(on_bad_file));
  add_seconds(command, "-m", client.timeout, "How long to wait for the answer to a question");
  command.callback([&arguments, action = std::move(action)] { arguments.action = action; });
  return command;
}

CLI::Option* add_number(CLI::App& command, const std::string& name, std::optional<std::int32_t>& chosen,
                        const std::string& description) {
  const auto set = [&chosen, name](std::int32_t number) {
    if (number <= 0) throw CLI::ValidationError(name, "the number must be positive");
    chosen = number;
  };
  return command.add_option_function<std::int32_t>(name, set, description)->type_name("N");
}

void add_registry(CLI::App& command, ClientOptions& client) {
  const auto set = [&client](const std::string& urls) { set_registry_url(urls, client.properties); };
  command.add_option_function<std::string>("-r", set, "The Schema Registry, as http[s]://[USER:PASSWORD@]HOST:PORT")
      ->type_name("URL");
}

sr::SchemaType parse_schema_type(const std::string& name) {
  if (const auto type = schema_type_named(name)) return *type;
  throw CLI::ValidationError("-s", "the type must be avro, protobuf or json-schema");
}

void add_import_folders(CLI::App& command, std::vector<std::string>& folders) {
  add_list(command, "-I", folders, "Look here for what a .proto file imports")->type_name("FOLDER");
}

void add_schema_choice(CLI::App& command, const std::string& part, SchemaChoice& choice) {
  const std::string prefix = "--" + part;
  add_text(command, prefix + "-schema", choice.file, "Write " + part + "s with this .avsc, .proto or .json file")
      ->type_name("FILE");
  add_number(command, prefix + "-schema-id", choice.id, "Write " + part + "s with the schema that has this id")
      ->excludes(prefix + "-schema");
  command.add_option(prefix + "-message", choice.message, "Write this Protobuf message, instead of the first")
      ->type_name("NAME");
}

void add_encoding_options(CLI::App& command, EncodingOptions& encoding) {
  const auto set_type = [&encoding](const std::string& text) {
    const bool is_key = text.starts_with("key=");
    const bool is_value = text.starts_with("value=");
    const sr::SchemaType type = parse_schema_type(is_key || is_value ? text.substr(text.find('=') + 1) : text);
    if (!is_value) encoding.key.type = type;
    if (!is_key) encoding.value.type = type;
  };
  add_repeated(command, "-s", set_type, "Turn JSON into avro, protobuf or json-schema, by the subject's latest schema")
      ->type_name("[key=|value=]TYPE");
  add_schema_choice(command, "key", encoding.key);
  add_schema_choice(command, "value", encoding.value);
  add_import_folders(command, encoding.import_folders);
}

void add_output_options(CLI::App& command, FormatOptions& output) {
  add_text(command, "-f", output.format,
           "Print %t topic, %p partition, %o offset, %T timestamp, %k key, %K its length, %s value, %S its length, "
           "%h headers")
      ->type_name("FORMAT");
  add_text(command, "-K", output.key_delimiter, "Print the key and this before the value")->type_name("DELIMITER");
  command.add_option("-D", output.delimiter, "Print this after each record; \\n by default")->type_name("DELIMITER");
  command.add_flag("-J,--json", output.json, "Print each record as a line of JSON")->excludes("-f", "-K", "-D");
  add_list(command, "-s", output.types,
           "Decode as avro, protobuf, json-schema, short, int, long, float, double, hex, "
           "windowed[:TYPE[:MILLISECONDS]], session[:TYPE] or a pack such as '>q'")
      ->type_name("[key=|value=]TYPE");
  command.add_flag("-Z", output.print_null, "Print NULL for a null key or value");
}

void add_consume(CLI::App& app, Arguments& arguments) {
  ConsumeOptions& options = arguments.consume;
  CLI::App& command = add_command(app, "consume", "Print the records of topics", options.client, arguments,
                                  [&options](const std::stop_token& stop) { consume(options, stop); });
  command.footer(examples::consume);
  add_list(command, "-t", options.topics, "The topics")->type_name("TOPIC[,...]")->delimiter(',')->required();
  add_partition(command, options.partition);
  add_text(command, "-G", options.group, "Join this group and commit what is printed")
      ->type_name("GROUP")
      ->excludes("-p");
  // This comes before -o, so that a time given there wins.
  command.add_flag_callback("-e", [&options] { options.end = "end"; }, "Exit where the partitions end now");
  const auto set_offset = [&options](const std::string& text) {
    (text.starts_with("e@") ? options.end : options.start) = text;
  };
  add_repeated(command, "-o", set_offset,
               "Start at beginning, end, stored, offset N, -N from the end or s@TIME, or stop before e@TIME")
      ->type_name("OFFSET");
  const auto set_count = [&options](std::int64_t count) {
    if (count < 0) throw CLI::ValidationError("-c", "the count must not be negative");
    if (count > 0) options.count = count;
  };
  command.add_option_function<std::int64_t>("-c", set_count, "Exit after this many records")->type_name("COUNT");
  add_output_options(command, options.output);
  add_registry(command, options.client);
}

void add_produce(CLI::App& app, Arguments& arguments) {
  ProduceOptions& options = arguments.produce;
  CLI::App& command = add_command(app, "produce", "Send standard input or files to a topic", options.client, arguments,
                                  [&options](const std::stop_token& stop) { produce(options, stop); });
  command.footer(examples::produce);
  command.add_option("FILE", options.files, "Send each as one record, instead of standard input")->type_name("");
  command.add_option("-t", options.topic, "The topic")->type_name("TOPIC")->required();
  add_partition(command, options.partition);
  command.add_flag("-l", options.split_files, "Split files into records, as standard input is");
  add_text(command, "-K", options.key_delimiter, "What separates key from value")->type_name("DELIMITER");
  add_text(command, "-D", options.delimiter, "Split bytes at this, instead of reading lines of UTF-8 text")
      ->type_name("DELIMITER");
  add_text(command, "-k", options.key, "The key of the records that have none")->type_name("KEY");
  add_text(command, "-z", options.codec, "Compress with none, gzip, snappy, lz4 or zstd")->type_name("CODEC");
  add_list(command, "-H", options.headers, "Add a header to every record")->type_name("NAME=VALUE");
  command.add_flag("-Z", options.empty_as_null, "Send an empty key or value as null");
  command.add_flag("--tombstones", options.tombstones, "Take each record as a key, and send it with a null value")
      ->excludes("-K", "-k");
  add_registry(command, options.client);
  add_encoding_options(command, options.encoding);
}

/// Its subcommands inherit the examples.
CLI::App& add_family(CLI::App& app, const std::string& name, const std::string& description, const char* footer) {
  return *app.add_subcommand(name, description)->require_subcommand(1)->footer(footer);
}

void add_json(CLI::App& command, AdminOptions& options) {
  command.add_flag("--json", options.json, "Print one line of JSON instead of text");
}

CLI::App& add_admin(CLI::App& parent, const std::string& name, const std::string& description, Arguments& arguments,
                    std::function<void(Session&)> body) {
  const auto action = [&arguments, body = std::move(body)](const std::stop_token& stop) {
    Session session(arguments.admin, stop);
    body(session);
  };
  CLI::App& command = add_command(parent, name, description, arguments.admin.client, arguments, action);
  add_json(command, arguments.admin);
  return command;
}

void add_name(CLI::App& command, const std::string& placeholder, std::string& name, const std::string& description) {
  command.add_option(placeholder, name, description)->type_name("")->required();
}

void add_execute(CLI::App& command, AdminOptions& options) {
  command.add_flag("--execute", options.execute, "Carry out the plan, instead of only showing it");
}

void add_watch(CLI::App& command, AdminOptions& options) {
  command.add_flag("--watch", options.watch, "Describe it again and again");
  add_seconds(command, "--interval", options.watch_interval, "The pause between two descriptions")->needs("--watch");
}

CLI::Option* add_topic_configs(CLI::App& command, NewTopic& topic) {
  const auto set_config = [&topic](const std::string& setting) {
    const std::size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos) throw CLI::ValidationError("--config", "expected key=value");
    topic.configs[setting.substr(0, equals)] = setting.substr(equals + 1);
  };
  return add_repeated(command, "--config", set_config, "Set one of the topic's configs")->type_name("KEY=VALUE");
}

void add_topic_creation(CLI::App& topics, Arguments& arguments) {
  NewTopic& topic = arguments.new_topic;
  CLI::App& create = add_admin(topics, "create", "Create a topic", arguments,
                               [&topic](Session& session) { create_topic(session, topic); });
  add_name(create, "TOPIC", topic.name, "Its name");
  create.add_option("--partitions", topic.partitions, "How many; by default the brokers choose")->type_name("N");
  create.add_option("--replication-factor", topic.replication_factor, "How many copies; by default the brokers choose")
      ->type_name("N");
  add_topic_configs(create, topic);
}

void add_topics(CLI::App& app, Arguments& arguments) {
  CLI::App& topics = add_family(app, "topics", "List, describe, create, alter or delete topics", examples::topics);
  add_admin(topics, "list", "List the topics", arguments, list_topics);

  CLI::App& describe =
      add_admin(topics, "describe", "Show a topic's partitions and configs", arguments,
                [&arguments](Session& session) { describe_topic(session, arguments.name, arguments.all_configs); });
  add_name(describe, "TOPIC", arguments.name, "Its name");
  describe.add_flag("--all-configs", arguments.all_configs, "Also show the configs that have Kafka's default");

  add_topic_creation(topics, arguments);

  CLI::App& alter = add_admin(topics, "alter", "Change a topic's configs", arguments, [&arguments](Session& session) {
    alter_topic(session, arguments.name, arguments.new_topic.configs);
  });
  add_name(alter, "TOPIC", arguments.name, "Its name");
  add_topic_configs(alter, arguments.new_topic)->required();
  add_execute(alter, arguments.admin);

  CLI::App& remove = add_admin(topics, "delete", "Delete topics with their records", arguments,
                               [&arguments](Session& session) { delete_topics(session, arguments.topics); });
  remove.add_option("TOPIC", arguments.topics, "Their names")->type_name("")->required();
  add_execute(remove, arguments.admin);
}

void add_reset_target(CLI::App& command, ResetTarget& target) {
  const std::string by_default = target.offset.empty() ? "" : "; " + target.offset + " by default";
  command
      .add_option("-o,--to", target.offset, "Move to beginning, end, offset N, -N from the end or s@TIME" + by_default)
      ->type_name("OFFSET");
  const auto set_shift = [&target](std::int64_t shift) { target.shift = shift; };
  command.add_option_function<std::int64_t>("--shift", set_shift, "Move forward by N offsets, or back by -N")
      ->type_name("N")
      ->excludes("-o");
}

void add_groups(CLI::App& app, Arguments& arguments) {
  CLI::App& groups = add_family(app, "groups", "List, describe or reset consumer groups", examples::groups);
  add_admin(groups, "list", "List the groups", arguments, list_groups);

  CLI::App& describe = add_admin(groups, "describe", "Show a group's members and its lag per partition", arguments,
                                 [&arguments](Session& session) { describe_group(session, arguments.name); });
  add_name(describe, "GROUP", arguments.name, "Its id");
  add_watch(describe, arguments.admin);

  const auto reset_offsets = [&arguments](Session& session) {
    const ResetTarget& target = arguments.reset_target;
    if (target.offset.empty() && !target.shift) throw CLI::RequiredError("-o or --shift");
    reset_group(session, arguments.name, arguments.topics, target);
  };
  CLI::App& reset = add_admin(groups, "reset", "Move the offsets of a stopped group", arguments, reset_offsets);
  add_name(reset, "GROUP", arguments.name, "Its id");
  add_list(reset, "-t", arguments.topics, "This topic, instead of all on which the group has committed")
      ->type_name("TOPIC[:N,...]");
  add_reset_target(reset, arguments.reset_target);
  add_execute(reset, arguments.admin);
}

void add_streams(CLI::App& app, Arguments& arguments) {
  CLI::App& streams = add_family(app, "streams", "Manage Streams applications", examples::streams);
#ifdef WEIR_HAS_STREAMS
  CLI::App& describe =
      add_admin(streams, "describe", "Show an application's instances, threads, tasks and lag", arguments,
                [&arguments](Session& session) { describe_application(session, arguments.name); });
  add_name(describe, "APP", arguments.name, "Its application.id");
  add_watch(describe, arguments.admin);
#endif

  StreamsResetOptions& options = arguments.streams_reset;
  CLI::App& reset = add_admin(
      streams, "reset", "Rewind a stopped application's input and delete its internal topics", arguments,
      [&arguments](Session& session) { reset_application(session, arguments.name, arguments.streams_reset); });
  add_name(reset, "APP", arguments.name, "Its application.id");
  add_list(reset, "-t", options.input_topics, "This input topic, instead of all on which it has committed")
      ->type_name("TOPIC[:N,...]");
  add_reset_target(reset, options.target);
  add_list(reset, "--internal-topic", options.internal_topics, "Delete only this one, even if it may be another's")
      ->type_name("TOPIC");
  add_execute(reset, arguments.admin);

  CLI::App& accept =
      add_admin(streams, "accept", "Let an application go on with topics for which it refuses to start", arguments,
                [&arguments](Session& session) { accept_topics(session, arguments.name, arguments.topics); });
  add_name(accept, "APP", arguments.name, "Its application.id");
  accept.add_option("TOPIC", arguments.topics, "The topics that the refusal names")->type_name("")->required();
  add_execute(accept, arguments.admin);
}

/// A command that talks to the registry, and to no broker.
CLI::App& add_schema_command(CLI::App& schema, const std::string& name, const std::string& description,
                             ClientOptions& client, Arguments& arguments, Action action) {
  CLI::App& command = add_command(schema, name, description, client, arguments, std::move(action));
  command.remove_option(command.get_option("-b"));
  add_registry(command, client);
  return command;
}

void add_generate(CLI::App& schema, Arguments& arguments) {
  GenerateOptions& options = arguments.generate;
  const auto action = [&options](const std::stop_token& stop) {
    if (options.files.empty() && options.subjects.empty()) throw CLI::RequiredError("FILE or --subject");
    generate(options, stop);
  };
  CLI::App& command =
      add_schema_command(schema, "generate", "Write C++ structs for Avro schemas", options.client, arguments, action);
  command.add_option("FILE", options.files, "The .avsc files, in any order")->type_name("");
  add_list(command, "--subject", options.subjects, "Take this subject's schema and its references, instead of files")
      ->type_name("NAME")
      ->excludes("FILE");
  add_number(command, "--version", options.version, "This version, instead of the latest")->needs("--subject");
  add_text(command, "-o", options.header, "Write to this file, instead of standard output")->type_name("HEADER");
  add_text(command, "--namespace", options.name_space, "Put all types here, instead of following Avro's namespaces")
      ->type_name("NAMESPACE");
}

void add_schema(CLI::App& app, Arguments& arguments) {
  CLI::App& schema = add_family(app, "schema", "List, show or register schemas, or generate structs", examples::schema);
  SubjectOptions& options = arguments.subjects;
  const auto add = [&](const std::string& name, const std::string& description, auto body) -> CLI::App& {
    CLI::App& command = add_schema_command(schema, name, description, options.client, arguments,
                                           [&options, body](const std::stop_token& stop) { body(options, stop); });
    command.add_flag("--json", options.json, "Print one line of JSON instead of text");
    return command;
  };
  add("list", "List the registry's subjects", list_subjects);

  CLI::App& show = add("show", "Print a schema", [](const SubjectOptions& given, const std::stop_token& stop) {
    if (given.subject.empty() && !given.id) throw CLI::RequiredError("SUBJECT or --id");
    show_schema(given, stop);
  });
  show.add_option("SUBJECT", options.subject, "Its subject")->type_name("");
  add_number(show, "--version", options.version, "This version, instead of the latest")->needs("SUBJECT");
  add_number(show, "--id", options.id, "The schema with this id")->excludes("SUBJECT");

  CLI::App& publish = add("register", "Add a file's schema to a subject", register_schema);
  add_name(publish, "SUBJECT", options.subject, "Its name, such as orders-value");
  add_name(publish, "FILE", options.file, "An .avsc, .proto or .json file");
  const auto set_type = [&options](const std::string& name) { options.type = parse_schema_type(name); };
  publish.add_option_function<std::string>("-s", set_type, "avro, protobuf or json-schema, whatever the file's name")
      ->type_name("TYPE");
  add_import_folders(publish, options.import_folders);

  add_generate(schema, arguments);
}

void add_doctor(CLI::App& app, Arguments& arguments) {
  const auto action = [&arguments](const std::stop_token& stop) { doctor(arguments.admin, arguments.bad_file, stop); };
  CLI::App& command =
      add_command(app, "doctor", "Find out why clients cannot connect, and what to change", arguments.admin.client,
                  arguments, action, [&arguments](const Error& error) { arguments.bad_file = error; });
  add_registry(command, arguments.admin.client);
  add_json(*command.footer(examples::doctor), arguments.admin);
}

void add_commands(CLI::App& app, Arguments& arguments) {
  app.require_subcommand(1)->footer(examples::weir);
  app.set_version_flag("--version",
                       fmt::format("weir {}.{}.{}", WEIR_VERSION_MAJOR, WEIR_VERSION_MINOR, WEIR_VERSION_PATCH));
  add_consume(app, arguments);
  add_produce(app, arguments);
  add_topics(app, arguments);
  add_admin(app, "cluster", "Show the brokers", arguments, describe_cluster).footer(examples::cluster);
  add_groups(app, arguments);
  add_streams(app, arguments);
  add_schema(app, arguments);
  add_doctor(app, arguments);
}

}  // namespace
}  // namespace weir::cli

// NOLINTNEXTLINE(bugprone-exception-escape): CLI11 throws here only if the options are declared wrongly.
int main(int argc, char** argv) {
  CLI::App app("Reads, writes and manages Kafka topics, groups and Streams applications", "weir");
  weir::cli::Arguments arguments;
  weir::cli::add_commands(app, arguments);
  return weir::program::run(app, argc, argv, [&](const std::stop_token& stop) { arguments.action(stop); });
}
