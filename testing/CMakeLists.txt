weir_add_module(testing PUBLIC weir::consumer weir::producer PRIVATE weir::assignor absl::strings)
