// A program for CUDA's runtime. Each argument names a use of it, which is sound, or a mistake.

#include <cooperative_groups.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <vector>

constexpr int count = 1000;

struct Pair {
  int factor;
  const int* from;
  int* to;
};

__device__ int offset;
__constant__ int factors[2];

__device__ int own_place() {
  return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void clamp(const int* a, const int* b, const int* c, int* out) {
  if (own_place() < count) out[own_place()] = min(a[own_place()], min(b[own_place()], -c[own_place()]));
}

__global__ void in_struct(Pair pair) {
  pair.to[own_place()] = pair.factor * pair.from[own_place()];
}

__global__ void in_table(int** table) {
  table[1][own_place()] = table[0][own_place()] + 1;
}

__global__ void with_globals(int* out) {
  out[own_place()] = factors[own_place() % 2] + offset;
}

__global__ void with_texture(cudaTextureObject_t texture, int* out) {
  out[own_place()] = tex2D<int>(texture, own_place() % 50, own_place() / 50);
}

__global__ void with_shared(int* data, bool waits) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = data[own_place()];
  if (waits) __syncthreads();
  for (int turn = 0; turn < 8; ++turn) {
    data[own_place()] += tile[(threadIdx.x + 33 * turn) % blockDim.x];
  }
}

__global__ void with_grid(int* data) {
  const int other = data[count - 1 - own_place()];
  cooperative_groups::this_grid().sync();
  data[own_place()] = other;
}

__global__ void contracted(float* data) {
  const float x = own_place() * 0.1f;
  data[own_place()] = x * x - (x + 1e-3f) * (x - 1e-3f) + __sinf(x) / (x + 1);
}

__global__ void summed(const int* data, float* sum) {
  atomicAdd(sum, data[own_place()] * 0.1f);
}

__global__ void strided(int* data, long stride) {
  data[own_place() * stride] += 1;
}

static int* numbers(int seed) {
  std::vector<int> host(count);
  for (int& value : host) {
    value = (seed = (seed * 1103 + 12345) % 20011) % 2000 - 1000;
  }
  int* device = nullptr;
  cudaMalloc(&device, count * sizeof(int));
  cudaMemcpy(device, host.data(), count * sizeof(int), cudaMemcpyHostToDevice);
  return device;
}

static std::vector<int> fetch(const int* device) {
  std::vector<int> host(count);
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) exit(printf("%s\n", cudaGetErrorName(error)));
  if (cudaMemcpy(host.data(), device, count * sizeof(int), cudaMemcpyDeviceToHost) != cudaSuccess) exit(1);
  return host;
}

static void use_texture(int* out) {
  cudaResourceDesc resource{cudaResourceTypeArray};
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  cudaMallocArray(&resource.res.array.array, &format, 50, 20);
  cudaMemcpy2DToArray(resource.res.array.array, 0, 0, fetch(out).data(), 200, 200, 20, cudaMemcpyHostToDevice);
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
  with_texture<<<4, 250>>>(texture, numbers(2));
}

static void use_streams(int* data, bool waits) {
  cudaStream_t streams[2];
  cudaEvent_t event;
  cudaEventCreate(&event);
  for (cudaStream_t& stream : streams) {
    cudaStreamCreate(&stream);
  }
  int* const out = numbers(2);
  strided<<<4, 250, 0, streams[0]>>>(data, 1);
  cudaEventRecord(event, streams[0]);
  if (waits) cudaStreamWaitEvent(streams[1], event);
  in_struct<<<4, 250, 0, streams[1]>>>({2, data, out});
}

static void use_graph(int* data) {
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  strided<<<4, 250, 0, cudaStreamPerThread>>>(data, 1);
  cudaStreamEndCapture(cudaStreamPerThread, &graph);
  cudaGraphInstantiate(&ready, graph);
  cudaGraphLaunch(ready, cudaStreamPerThread);
}

static void check_clamp(int* out) {
  int* const inputs[] = {numbers(2), numbers(3), numbers(4)};
  clamp<<<4, 256>>>(inputs[0], inputs[1], inputs[2], out);
  const std::vector<int> a = fetch(inputs[0]), b = fetch(inputs[1]), c = fetch(inputs[2]), got = fetch(out);
  for (int place = 0; place < count; ++place) {
    if (got[place] != std::min(a[place], std::min(b[place], -c[place]))) exit(1);
  }
}

static void use_table(int* out) {
  int* const arrays[] = {numbers(2), out};
  int** table = nullptr;
  cudaMallocAsync(&table, sizeof(arrays), nullptr);
  cudaMemcpy(table, arrays, sizeof(arrays), cudaMemcpyHostToDevice);
  in_table<<<4, 250>>>(table);
}

static void use_globals(int* out) {
  const int values[] = {5, 7};
  cudaMemcpyToSymbol(factors, values, sizeof(values));
  cudaMemcpyToSymbol(offset, values, sizeof(int));
  with_globals<<<4, 250>>>(out);
}

static void read_unwritten(int* out) {
  int* fresh = nullptr;
  cudaMalloc(&fresh, count * sizeof(int));
  in_struct<<<4, 250>>>({3, fresh, out});
}

int main(int argc, char** argv) {
  using Data = int*;
  const std::map<std::string, std::function<void(Data)>> uses{
      {"clamp", check_clamp},
      {"in_struct",
       [](Data out) {
         in_struct<<<4, 250>>>({3, numbers(2), out});
       }},
      {"in_table", use_table},
      {"with_globals", use_globals},
      {"with_shared", [](Data data) { with_shared<<<4, 250, 1000>>>(data, true); }},
      {"with_grid",
       [](Data data) { cudaLaunchCooperativeKernel((void*)with_grid, 4, 250, std::vector<void*>{&data}.data()); }},
      {"contracted", [](Data data) { contracted<<<4, 250>>>((float*)data); }},
      {"summed", [](Data data) { summed<<<4, 250>>>(data, (float*)numbers(2)); }},
      {"streams", [](Data data) { use_streams(data, true); }},
      {"with_texture", use_texture},
      {"graph", use_graph},
      {"overrun", [](Data data) { strided<<<4, 256>>>(data, 1); }},
      {"far_overrun", [](Data data) { strided<<<4, 250>>>(data, 1 << 26); }},
      {"large_block", [](Data data) { strided<<<1, 2000>>>(data, 0); }},
      {"no_barrier", [](Data data) { with_shared<<<4, 250, 1000>>>(data, false); }},
      {"no_event", [](Data data) { use_streams(data, false); }},
      {"unwritten", read_unwritten}};
  for (int place = 1; place < argc; ++place) {
    int* const data = numbers(1);
    uses.at(argv[place])(data);
    printf("%s: %d\n", argv[place], fetch(data)[7]);
  }
}
