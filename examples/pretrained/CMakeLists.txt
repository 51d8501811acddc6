# softhalf-generate and softhalf-classify.
softhalf_use_header(softhalf_cxxopts cxxopts.hpp libcxxopts-dev)
softhalf_use_header(softhalf_stb stb/stb_image.h libstb-dev)
softhalf_use_library(softhalf_pcre2 pcre2.h pcre2-8 libpcre2-dev)
softhalf_use_library(softhalf_utf8proc utf8proc.h utf8proc libutf8proc-dev)

softhalf_add_program(softhalf-generate generate/bpe.cc generate/config.cc generate/main.cc
                     generate/text.cc generate/tokenizer.cc)
target_link_libraries(softhalf-generate PRIVATE softhalf_json softhalf_pcre2 softhalf_utf8proc)

softhalf_add_program(softhalf-classify classify/image.cc classify/main.cc)
target_link_libraries(softhalf-classify PRIVATE softhalf_stb)

foreach(program softhalf-generate softhalf-classify)
  target_link_libraries(${program} PRIVATE softhalf::safetensors softhalf_cxxopts)
  target_include_directories(${program} PRIVATE .)
  target_compile_options(${program} PRIVATE $<$<CONFIG:Release>:-O1>)  # its time is the kernels'
endforeach()
