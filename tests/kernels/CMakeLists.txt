plumb_unit_test(kernels copy_test.cpp reduce_test.cpp LABELS cross)
