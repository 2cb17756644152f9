// Prints what is preloaded into it. It names one function of its MPI, and calls none.

#include <stdio.h>
#include <stdlib.h>

#ifndef NAMED
#define NAMED MPI_Init
#endif
int NAMED(void);

int main(int argc, char** argv) {
  (void)argv;
  const char* preloaded = getenv("LD_PRELOAD");
  printf("<%s>\n", preloaded != NULL ? preloaded : "");
  return argc > 1 ? NAMED() : 0;
}
