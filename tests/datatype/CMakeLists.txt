plumb_unit_test(datatype element_test.cpp layout_test.cpp LABELS cross)
