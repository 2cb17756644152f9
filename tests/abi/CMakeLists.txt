# What has been released stays as it is: the exported symbols, and a client in each language.

if(NOT PLUMB_FULL_SUITE)
  return()
endif()
include(../native/NativeTest.cmake)

add_test(NAME abi.symbols
         COMMAND "${PLUMB_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/symbols_test.py" "${CMAKE_NM}"
                 "${CMAKE_READELF}" $<TARGET_FILE:plumb>)
set_tests_properties(abi.symbols PROPERTIES TIMEOUT 60 LABELS native)

foreach(language IN ITEMS c cpp)
  add_executable(frozen_${language} frozen.${language})
  target_compile_options(frozen_${language} PRIVATE -Wpedantic)
  target_link_libraries(frozen_${language} PRIVATE plumb::plumb)
  plumb_native_test(NAME abi.frozen_${language} RANKS 2 COMMAND $<TARGET_FILE:frozen_${language}>
                    COUNTS atomics>0)
endforeach()
