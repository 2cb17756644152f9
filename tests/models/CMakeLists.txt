if(NOT PLUMB_FULL_SUITE)
  return()
endif()

# Variant 0 of a model is the protocol as built. The others are broken, to show that it can fail.
function(add_model name last_variant)
  foreach(variant RANGE ${last_variant})
    add_test(NAME model.${name}.${variant}
             COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check_model.sh"
                     "${CMAKE_CURRENT_SOURCE_DIR}/${name}.pml" ${variant})
    set_tests_properties(model.${name}.${variant} PROPERTIES TIMEOUT 120 LABELS model)
  endforeach()
endfunction()

add_model(keys 4)
add_model(lock 3)
add_model(lock_queue 3)
add_model(ring 3)
