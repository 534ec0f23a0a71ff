// Each work-item writes 1 for each of five things that must hold of its sub-group. REQUIRED is its size, or 0.
#if REQUIRED
__attribute__((intel_reqd_sub_group_size(REQUIRED)))
#endif
__kernel void check(__global uint* out) {
  __local uint owners[64];
  const uint items = get_local_size(0) * get_local_size(1) * get_local_size(2);
  const uint item = get_local_linear_id(), most = get_max_sub_group_size(), size = get_sub_group_size();
  const uint first = get_sub_group_id() * most, place = first + get_sub_group_local_id();
  owners[place % 64] = item;
  barrier(CLK_LOCAL_MEM_FENCE);
  out += 5 * get_global_linear_id();
  out[0] = REQUIRED == 0 || min(most, items) == min((uint)REQUIRED, items);
  out[1] = get_num_sub_groups() == (items + most - 1) / most;
  out[2] = size == min(most, items - first);
  out[3] = get_sub_group_local_id() < size && place < items && owners[place % 64] == item;
  out[4] = sub_group_reduce_add(1u) == size;
}
