# libFuzzer targets. CTest runs each briefly from a fixed seed; scripts/fuzz runs them at length.
if(NOT (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND PLUMB_SANITIZE MATCHES address))
  return()
endif()

# The part of libFuzzer's instrumentation that hardly slows the other tests of this build.
set(coverage -fsanitize-coverage=inline-8bit-counters,pc-table)
target_compile_options(plumb_core PRIVATE ${coverage})
target_compile_options(plumbrun_plan PRIVATE ${coverage})

add_library(fuzz_entry OBJECT entry.cpp)
target_compile_options(fuzz_entry PRIVATE ${coverage}) # Even an empty input must reach a counter.
target_link_libraries(fuzz_entry PUBLIC plumb_core)
add_custom_target(fuzzers)

foreach(name address framing hosts pmi settings target)
  add_executable(fuzz_${name} ${name}.cpp)
  target_compile_options(fuzz_${name} PRIVATE -O1)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_entry)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
  add_test(NAME fuzz.${name} COMMAND fuzz_${name} -seed=1 -runs=10000 -max_len=128 -len_control=0
                                     -timeout=20 -dict=${CMAKE_CURRENT_SOURCE_DIR}/words.dict)
  set_tests_properties(fuzz.${name} PROPERTIES TIMEOUT 120 LABELS fuzz)
endforeach()
target_link_libraries(fuzz_hosts PRIVATE plumbrun_plan)
