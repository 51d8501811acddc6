# softhalf-generate and softhalf-classify.
softhalf_use_headers(softhalf_cxxopts cxxopts.hpp libcxxopts-dev)
softhalf_use_libraries(softhalf_pcre2 pcre2.h pcre2-8 libpcre2-dev)
softhalf_use_libraries(softhalf_utf8proc utf8proc.h utf8proc libutf8proc-dev)
softhalf_use_libraries(softhalf_jpeg "jpeglib.h;jerror.h;jconfig.h;jmorecfg.h" jpeg libjpeg-dev)
softhalf_use_libraries(softhalf_png "png.h;pngconf.h;pnglibconf.h" "png;z" libpng-dev)

softhalf_add_program(softhalf-generate generate/bpe.cc generate/config.cc generate/main.cc
                     generate/text.cc generate/tokenizer.cc)
target_link_libraries(softhalf-generate PRIVATE softhalf_json softhalf_pcre2 softhalf_utf8proc)

softhalf_add_program(softhalf-classify classify/decode.cc classify/image.cc classify/main.cc)
target_link_libraries(softhalf-classify PRIVATE softhalf_jpeg softhalf_png)

foreach(program softhalf-generate softhalf-classify)
  target_link_libraries(${program} PRIVATE softhalf::safetensors softhalf_cxxopts)
  target_include_directories(${program} PRIVATE .)
  target_compile_options(${program} PRIVATE $<$<CONFIG:Release>:-O1>)  # its time is the kernels'
endforeach()

if(SOFTHALF_TESTS AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(fuzz)
endif()
