// Each work-item writes 1 for each of five things that must hold of its sub-group. REQUIRED is its size, or 0.
// The usual size may be under the greatest, as where each row of a work-group is a sub-group.
#if REQUIRED
__attribute__((intel_reqd_sub_group_size(REQUIRED)))
#endif
__kernel void
check(__global uint* out) {
  __local uint owners[64], first_size;
  const uint items = get_local_size(0) * get_local_size(1) * get_local_size(2);
  const uint item = get_local_linear_id(), size = get_sub_group_size();
  if (get_sub_group_id() == 0 && get_sub_group_local_id() == 0) first_size = size;
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint usual = first_size, start = get_sub_group_id() * usual, place = start + get_sub_group_local_id();
  owners[place % 64] = item;
  barrier(CLK_LOCAL_MEM_FENCE);
  out += 5 * get_global_linear_id();
  out[0] = usual <= get_max_sub_group_size() && (REQUIRED == 0 || usual == REQUIRED);
  out[1] = get_num_sub_groups() == (items + usual - 1) / usual;
  out[2] = size == min(usual, items - start);
  out[3] = get_sub_group_local_id() < size && place < items && owners[place % 64] == item;
  out[4] = sub_group_reduce_add(1u) == size;
}
