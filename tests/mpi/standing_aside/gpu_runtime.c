// Stands for CUDA's runtime by its file name, and for a host that was built for CUDA by its answer.

#include <stdlib.h>

int MPIX_Query_cuda_support(void) { return getenv("PLUMB_TEST_HOST_TAKES_GPU") != NULL; }
