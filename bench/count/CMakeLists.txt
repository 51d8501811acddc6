softhalf_add_program(softhalf-count workload.cc)
set_target_properties(softhalf-count PROPERTIES EXCLUDE_FROM_ALL ON)
# The plain loops get the usual flags of a release build, fused multiply-adds included.
target_compile_options(softhalf-count PRIVATE -O2 -ffp-contract=fast)
