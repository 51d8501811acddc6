softhalf_add_program(softhalf-fuzz-folder folder.cc ../generate/bpe.cc ../generate/config.cc
                     ../generate/text.cc ../generate/tokenizer.cc)
target_link_libraries(softhalf-fuzz-folder PRIVATE softhalf_json softhalf_pcre2 softhalf_utf8proc)
softhalf_add_program(softhalf-fuzz-image image.cc ../classify/decode.cc)
target_link_libraries(softhalf-fuzz-image PRIVATE softhalf_jpeg softhalf_png)

foreach(fuzzer softhalf-fuzz-folder softhalf-fuzz-image)
  # Only a build with Clang's sanitizers can link them. Others list the sources, for clang-tidy.
  set_target_properties(${fuzzer} PROPERTIES EXCLUDE_FROM_ALL ON)
  target_include_directories(${fuzzer} PRIVATE ..)
  target_link_libraries(${fuzzer} PRIVATE softhalf::safetensors -fsanitize=fuzzer)
  target_compile_options(${fuzzer} PRIVATE -O1 $<$<CXX_COMPILER_ID:Clang>:-fsanitize=fuzzer>)
endforeach()
