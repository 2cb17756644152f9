// Commits the fault that its argument names, to show that the build's checker is awake.

#include <pthread.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Volatile hides each fault from the compiler, so that it is left for run time.
static volatile size_t zero = 0;
static volatile int contended;

static void load_misaligned(void) {
  alignas(uint64_t) static unsigned char bytes[16];
  void* volatile odd = bytes + 1;
  zero = *(uint64_t*)odd;
}

static void copy_from_null(void) {
  char byte = 0;
  void* volatile nothing = NULL;
  memcpy(&byte, nothing, zero);
}

static void overrun_heap(void) {
  volatile char* volatile block = malloc(8);
  block[zero + 8] = 1;
  free((void*)block);
}

static void* write_contended(void* unused) {
  contended = 1;
  return unused;
}

static void race(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, write_contended, NULL);
  while (contended == 0) {
  }
  pthread_join(thread, NULL);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  if (strcmp(argv[1], "misaligned") == 0) load_misaligned();
  if (strcmp(argv[1], "null") == 0) copy_from_null();
  if (strcmp(argv[1], "overrun") == 0) overrun_heap();
  if (strcmp(argv[1], "race") == 0) race();
  puts("the canary survived");
  return 0;
}
