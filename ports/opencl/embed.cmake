# Writes the kernels' sources as C++ strings, since OpenCL 1.1 can include only from disk.
# usage: cmake -DROOT=<project> -DPROGRAMS=<files in lib> -DOUTPUT=<file> -P embed.cmake
#
# Each file is stored once. A program is the list of the files that it needs, in order.
cmake_minimum_required(VERSION 3.18)

set(include_line "#include \"([^\"]*)\"")

# Appends `path` to `parts`, after all that it includes.
function(visit path)
  string(MAKE_C_IDENTIFIER "text_of_${path}" name)
  if(name IN_LIST parts)
    return()
  endif()
  file(READ ${ROOT}/${path} text)
  string(REGEX MATCHALL "${include_line}" includes "${text}")
  list(TRANSFORM includes REPLACE "${include_line}" "lib/\\1")
  foreach(included IN LISTS includes)
    visit(${included})
  endforeach()
  if(NOT output MATCHES " ${name}\\[")
    string(REGEX REPLACE "${include_line}" "" text "${text}")
    string(APPEND output "constexpr char ${name}[] = R\"cl(#line 1 \"${path}\"\n${text})cl\";\n")
  endif()
  set(parts ${parts} ${name} PARENT_SCOPE)
  set(output "${output}" PARENT_SCOPE)
endfunction()

set(output "")
foreach(program IN LISTS PROGRAMS)
  set(parts "")
  visit(ports/opencl/dialect.cl)
  visit(ports/opencl/exact.h)
  visit(lib/${program})
  string(MAKE_C_IDENTIFIER ${program} program)
  list(JOIN parts ", " parts)
  string(APPEND output "constexpr const char* files_of_${program}[] = {${parts}};\n")
endforeach()
file(WRITE ${OUTPUT} "${output}")
