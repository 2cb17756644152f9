# Each way of getting plumb, tried outside the checkout.

if(NOT PLUMB_FULL_SUITE)
  return()
endif()

foreach(way IN ITEMS moved_prefix debian_package fetch_content)
  add_test(NAME install.${way}
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh" ${way} "${PROJECT_BINARY_DIR}")
  set_tests_properties(install.${way} PROPERTIES
    TIMEOUT 600 LABELS "install" ENVIRONMENT "${PLUMB_LOOPBACK_ONLY}")
endforeach()
# Both write the build's install_manifest.txt.
set_tests_properties(install.moved_prefix install.debian_package PROPERTIES RESOURCE_LOCK manifest)
# It compiles all of plumb, so it starts first.
set_tests_properties(install.fetch_content PROPERTIES COST 1000 PROCESSORS 2)
