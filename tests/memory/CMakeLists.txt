plumb_unit_test(memory heap_test.cpp segment_test.cpp LABELS cross threads)
