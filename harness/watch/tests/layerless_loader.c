/* Stands in for an OpenCL loader that knows nothing of layers, such as the CUDA toolkit's. */

int clGetPlatformIDs(unsigned room, void** platforms, unsigned* count) {
  (void)room;
  (void)platforms;
  *count = 0;
  return 0;
}
