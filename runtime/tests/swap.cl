GA_KERNEL void swap_items(GA_GLOBAL int* left, GA_GLOBAL int* right) {
  const long i = ga_global_id(0);
  const int kept = left[i];
  left[i] = right[i];
  right[i] = kept;
}
