#pragma once

#include <weir/testing/cluster.hpp>
