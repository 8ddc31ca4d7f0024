#pragma once

#include <weir/testing/cluster.hpp>
#include <weir/testing/simulator.hpp>
