weir_add_module(consumer PUBLIC weir::client weir::assignor PRIVATE PkgConfig::re2)
# It and the classic membership each bring the names of their states into scope.
set_source_files_properties(src/group/consumer_membership.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
