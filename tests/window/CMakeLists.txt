plumb_unit_test(window framing_test.cpp lock_word_test.cpp responder_test.cpp LABELS cross)
