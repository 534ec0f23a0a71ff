// Small kernels for the cases about OpenCL's calls.

kernel void step_up(global int* items, int amount) {
  items[get_global_id(0)] = 3 * items[get_global_id(0)] + amount;
}

kernel void copy(global int* to, global const int* from) {
  to[get_global_id(0)] = from[get_global_id(0)];
}

// Each work-item adds its global id, as one number, at its place in the range.
kernel void mark(global int* marks) {
  size_t place = 0;
  int id = 0;
  for (int axis = get_work_dim() - 1; axis >= 0; --axis) {
    place = place * get_global_size(axis) + get_global_id(axis) - get_global_offset(axis);
    id = 1000 * id + (int)get_global_id(axis);
  }
  marks[place] += id + 1;
}

kernel void group_size(global int* sizes) {
  sizes[get_global_id(0)] = get_local_size(0);
}

// It has 256 bytes of local memory beside its argument.
kernel void through_local(global int* items, local int* spare) {
  local int own[64];
  const size_t id = get_local_id(0);
  own[id] = items[id];
  barrier(CLK_LOCAL_MEM_FENCE);
  spare[id] = own[get_local_size(0) - 1 - id];
  barrier(CLK_LOCAL_MEM_FENCE);
  items[id] = spare[get_local_size(0) - 1 - id];
}

__attribute__((reqd_work_group_size(2, 1, 1))) kernel void in_pairs(global int* sizes) {
  sizes[get_global_id(0)] = get_local_size(0);
}
