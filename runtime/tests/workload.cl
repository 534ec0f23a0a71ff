typedef int amount_t;

GA_KERNEL void add(GA_GLOBAL int* items, amount_t amount, GA_DYNAMIC_SHARED(int, staged)) {
  staged[ga_local_id(0)] = amount;
  items[ga_global_id(0)] += staged[ga_local_id(0)];
}

GA_KERNEL void read_both(GA_GLOBAL int* out, GA_TEXTURE_LINEAR(line), GA_TEXTURE_2D(image)) {
  *out = ga_fetch(int4, line, 1).x + ga_sample_2d(int4, image, 0.5f, 1.5f).x;
}
