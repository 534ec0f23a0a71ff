__kernel void scramble(__global uint* states) {
  const uint state = states[get_global_id(0)];
  states[get_global_id(0)] = (state ^ state >> 15) * 2246822519u + 1;
}

__kernel void relax(float rate, __global const uint* states, __global float* levels) {
  const size_t i = get_global_id(0);
  levels[i] = rate * levels[i] + exp((states[i] >> 8) / 16777216.0f);
}
