#pragma once

// The release that these headers belong to. The build reads its version from here.
#define WEIR_VERSION_MAJOR 0
#define WEIR_VERSION_MINOR 2
#define WEIR_VERSION_PATCH 0
