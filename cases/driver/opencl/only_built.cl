// Programs that are built and never launched.
// clang-format off

// == bare_kernels
__kernel void without_parameters(void) {}
__kernel void with_unused_parameters(__global void* any, __local float16* near, __constant char3* fixed, uchar16 bytes) {}
__kernel void with_only_a_barrier(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }

// == attributes
int never_called(int x);
static inline __attribute__((always_inline)) int twice(int x) { return 2 * x; }
__kernel __attribute__((reqd_work_group_size(1, 1, 1))) __attribute__((vec_type_hint(float4)))
void called(__global int* out, const volatile __global int* in) { *out = twice(*in); }
__kernel __attribute__((work_group_size_hint(3, 5, 7))) void calling(__global int* out) {
  __local int aligned[3] __attribute__((aligned(128)));
  aligned[get_local_id(0) % 3] = *out;
  called(out + aligned[1], out);
}

// == constant_data
typedef struct { char tag; float4 lanes; __constant char* text; union { int whole; float real; } either; } Entry;
__constant char text[] = "text";
__constant Entry entries[3] = {[2] = {1, (float4)(1, 2, 3, 4), text + 1, {.real = 0.5f}}, [0] = {.text = text}};
__constant Entry* __constant last = &entries[2];
enum Sign { negative = -1, positive = 1 };
__kernel void look_up(__global int* out, enum Sign sign) {
  __constant short own[2][2] = {{1}, {2, 3}};
  *out = entries[*out].text[1] + last->lanes.w + own[out[1]][out[2]] + "literal"[out[3]] + sign * (int[]){1, 2}[*out];
}

// == images
__constant sampler_t fixed = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR;
float4 fetch(__read_only image2d_array_t layers, sampler_t how, float at) { return read_imagef(layers, how, (float4)at); }
__kernel void every_kind(__read_only image1d_t line, __read_only image1d_buffer_t flat, __read_only image1d_array_t lines,
                         __read_only image2d_array_t layers, __read_only image3d_t box, __read_only image2d_t unused,
                         __write_only image2d_array_t out, sampler_t given, sampler_t unused_too, float at) {
  float4 sum = fetch(layers, given, at) + fetch(layers, fixed, -at) + read_imagef(flat, get_image_width(line));
  for (int k = 0; k < get_image_array_size(lines); ++k) sum += read_imagef(lines, fixed, sum.xy) + read_imagef(box, given, sum);
  write_imagef(out, get_image_dim(box) + get_image_channel_order(line) + get_image_channel_data_type(out), sum);
}
