// The cases that time operations and synchronisation, and the steps that other cases borrow.

#ifndef PLUMB_BENCH_OPERATIONS_H
#define PLUMB_BENCH_OPERATIONS_H

#include "trial.h"

void put_bytes(struct Trial* trial, long iterations);
void prepare_operands(struct Trial* trial);
void sum_doubles(struct Trial* trial, long iterations);
void expect_sums(struct Trial* trial, unsigned char* image);
void prepare_every_second(struct Trial* trial);
void put_typed(struct Trial* trial, long iterations);
void expect_every_second(struct Trial* trial, unsigned char* image);

#endif  // PLUMB_BENCH_OPERATIONS_H
