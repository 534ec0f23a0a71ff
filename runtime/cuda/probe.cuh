// Spells out a kernel's parameter types, with their sizes, in the mangled name of ga_signature<...>.
// The driver itself tells only the sizes of parameters.

template <class T, class = void>
struct GaSizeOf {
  static constexpr int value = 0;
};
template <class T>
struct GaSizeOf<T, decltype(void(sizeof(T)))> {
  static constexpr int value = sizeof(T);
};

// `passing` is 0 for a value, 1 for a pointer, 2 for a pointer to const and 3 for shared memory.
template <int passing, int size, class T>
struct GaParameter {};

template <class T>
struct GaDescribe {
  using type = GaParameter<0, GaSizeOf<T>::value, T>;
};
template <class T>
struct GaDescribe<T*> {
  using type = GaParameter<1, GaSizeOf<T>::value, T>;
};
template <class T>
struct GaDescribe<const T*> {
  using type = GaParameter<2, GaSizeOf<T>::value, T>;
};
template <class T>
struct GaDescribe<GaShared<T>> {
  using type = GaParameter<3, GaSizeOf<T>::value, T>;
};

template <class... Parameters>
struct GaList {};

template <class Function>
struct GaProbe;
template <class... T>
struct GaProbe<void(T...)> {
  using type = GaList<typename GaDescribe<T>::type...>;
};

template <class List>
__global__ void ga_signature() {}
