#pragma once

#include <weir/metrics.hpp>
#include <weir/streams/application.hpp>
#include <weir/streams/custom_store.hpp>
#include <weir/streams/dsl.hpp>
#include <weir/streams/error_handler.hpp>
#include <weir/streams/processor.hpp>
#include <weir/streams/query.hpp>
#include <weir/streams/serde.hpp>
#include <weir/streams/store.hpp>
#include <weir/streams/streams_config.hpp>
#include <weir/streams/topology.hpp>
