#include "cases.h"

const struct BenchCase* const kCaseLists[] = {
    kOperationCases,   kResourceCases,         kHandoverCases, kSweepCases,
    kBulkProgramCases, kIrregularProgramCases, NULL,
};
