// What generated programs have in CUDA for OpenCL C's vectors.
// clang-format off
#ifndef HAS_VECTORS
#define HAS_VECTORS
template <class T, int N, int S = (N == 3 ? 4 : N)> struct alignas((S & (S - 1)) != 0 || S * sizeof(T) > 16 ? 16 : S * sizeof(T)) vec { T s[S]; };
#define EACH_LANE(N) _Pragma("unroll") for (int i = 0; i < N; ++i)
template <class T, int N, class F, class... V> __device__ vec<T, N> each(F f, V... v) { vec<T, N> r{}; EACH_LANE(N) r.s[i] = f(v.s[i]...); return r; }
template <int N, class T> __device__ vec<T, N> splat(T x) { vec<T, N> r{}; EACH_LANE(N) r.s[i] = x; return r; }
template <int... I, class T, int N> __device__ vec<T, sizeof...(I)> pick(vec<T, N> v) { return {{v.s[I]...}}; }
template <int... I, class T, int N, int M> __device__ void put(vec<T, N>& v, vec<T, M> x) { int i = 0; const int all[] = {(v.s[I] = x.s[i++], 0)...}; }
template <class T, int N, int M> __device__ vec<T, N + M> join(vec<T, N> x, vec<T, M> y) { vec<T, N + M> r{}; EACH_LANE(N) r.s[i] = x.s[i]; EACH_LANE(M) r.s[N + i] = y.s[i]; return r; }
template <int N, class T> __device__ vec<T, N> vload(const T* p) { vec<T, N> r{}; EACH_LANE(N) r.s[i] = p[i]; return r; }
template <class T, int N> __device__ void vstore(vec<T, N> v, T* p) { EACH_LANE(N) p[i] = v.s[i]; }
template <class T, class V> __device__ vec<T, 4> from_texel(V v) { return {{v.x, v.y, v.z, v.w}}; }
template <class V, class T> __device__ V to_texel(vec<T, 4> v) { return {v.s[0], v.s[1], v.s[2], v.s[3]}; }
#endif
