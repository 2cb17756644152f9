// The lists of cases, one for each file that has some.

#ifndef PLUMB_BENCH_CASES_H
#define PLUMB_BENCH_CASES_H

#include "trial.h"

extern const struct BenchCase kOperationCases[];
extern const struct BenchCase kResourceCases[];
extern const struct BenchCase kHandoverCases[];
extern const struct BenchCase kSweepCases[];
extern const struct BenchCase kBulkProgramCases[];
extern const struct BenchCase kIrregularProgramCases[];

#endif  // PLUMB_BENCH_CASES_H
