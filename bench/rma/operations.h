// The cases that time operations and synchronisation, and the steps that other cases borrow.

#ifndef PLUMB_BENCH_OPERATIONS_H
#define PLUMB_BENCH_OPERATIONS_H

#include "trial.h"

extern const struct bench_case kOperationCases[];

void put_bytes(struct trial* trial, long iterations);
void prepare_operands(struct trial* trial);
void sum_doubles(struct trial* trial, long iterations);
void expect_sums(struct trial* trial, unsigned char* image);
void prepare_every_second(struct trial* trial);
void put_typed(struct trial* trial, long iterations);
void expect_every_second(struct trial* trial, unsigned char* image);

#endif  // PLUMB_BENCH_OPERATIONS_H
