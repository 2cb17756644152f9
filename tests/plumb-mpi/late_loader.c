// Loads an MPI as an interpreter does: late, and with its symbols kept local.

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char** argv) {
  void* module = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  void* symbol = module != NULL ? dlsym(module, "one_put") : NULL;
  if (symbol == NULL) {
    fprintf(stderr, "late_loader: cannot load one_put\n");
    return 1;
  }
  int (*one_put)(void) = NULL;
  memcpy(&one_put, &symbol, sizeof one_put);
  return one_put();
}
