#pragma once

/* PROGRAM launch|allocate COUNT prints the seconds that one step of a loop takes, and then the KiB of memory that the
 * process has of its own or shares with the watcher. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"

static void prepare(void);
static void launch(long count);
static void allocate(long count);

static long kibibytes_in_use(void) {
  long total = 0;
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  while (status != NULL && fgets(line, sizeof(line), status) != NULL) {
    if (strncmp(line, "RssAnon:", 8) == 0 || strncmp(line, "RssShmem:", 9) == 0) total += atol(strchr(line, ':') + 1);
  }
  if (status != NULL) fclose(status);
  return total;
}

int main(int argc, char** argv) {
  enum { batches = 20 };
  if (argc != 3 || atol(argv[2]) < batches) return 2;
  void (*const loop)(long) = strcmp(argv[1], "launch") == 0 ? launch : allocate;
  const long count = atol(argv[2]) / batches;
  prepare();
  /* Other work on the machine only ever adds time, and the first batch warms up. */
  double best = 1e9;
  for (int batch = 0; batch < batches; ++batch) {
    const double start = now();
    loop(count);
    const double seconds = (now() - start) / (double)count;
    if (seconds < best) best = seconds;
  }
  printf("%.12f %ld\n", best, kibibytes_in_use());
  return 0;
}
