#pragma once

#include <weir/streams/dsl/builder.hpp>
#include <weir/streams/dsl/cogrouped_stream.hpp>
#include <weir/streams/dsl/global_table.hpp>
#include <weir/streams/dsl/grouped_stream.hpp>
#include <weir/streams/dsl/grouped_table.hpp>
#include <weir/streams/dsl/split.hpp>
#include <weir/streams/dsl/stream.hpp>
#include <weir/streams/dsl/table.hpp>
#include <weir/streams/dsl/windowed_stream.hpp>
