// Each line is one definition, and is given only to a kernel that has its second word.
// clang-format off
using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long long;
#define __kernel extern "C" __global__
#define __global
#define __local __shared__
#define FUNCTION __device__
#define barrier(fences) __syncthreads()
#define get_local_id(d) ((d) == 0 ? threadIdx.x : (d) == 1 ? threadIdx.y : threadIdx.z)
#define get_local_size(d) ((d) == 0 ? blockDim.x : (d) == 1 ? blockDim.y : blockDim.z)
#define get_group_id(d) ((d) == 0 ? blockIdx.x : (d) == 1 ? blockIdx.y : blockIdx.z)
#define get_num_groups(d) ((d) == 0 ? gridDim.x : (d) == 1 ? gridDim.y : gridDim.z)
#define get_global_id(d) ((d) == 0 ? blockIdx.x * blockDim.x + threadIdx.x : (d) == 1 ? blockIdx.y * blockDim.y + threadIdx.y : blockIdx.z * blockDim.z + threadIdx.z)
#define get_global_size(d) ((d) == 0 ? gridDim.x * blockDim.x : (d) == 1 ? gridDim.y * blockDim.y : gridDim.z * blockDim.z)
