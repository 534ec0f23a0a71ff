__kernel void shift(__global int* values, int amount) {
  const int i = get_global_id(0);
  values[i] += amuont;
}
