# Portable C++, one value at a time: right on any CPU and either byte order.
softhalf_add_level(scalar DEFINITIONS HWY_COMPILE_ONLY_SCALAR)
