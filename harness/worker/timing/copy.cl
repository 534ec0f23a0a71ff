// The fastest copy of a processor, in OpenCL C. A work-item takes STREAMS neighbouring parts of `part` cache lines, and
// goes through them side by side, since a core's prefetcher follows each page by itself.

#define STREAMS 4

#define EACH_LINE(line)                                                                                     \
  for (long step = 0; step < part; ++step)                                                                  \
  _Pragma("unroll") for (long stream = 0, line = ga_global_id(0) * STREAMS * part + step; stream < STREAMS; \
                         ++stream, line += part)

// A prefetch past the end is harmless.
#if defined(__x86_64__) || defined(__aarch64__)
#define PREFETCH(pointer, writes) __builtin_prefetch((const char*)((size_t)(pointer) + 1024), writes)
#else
#define PREFETCH(pointer, writes)
#endif

// A store that bypasses the caches does not read its line first. On some processors it is slower even so.
#ifdef __x86_64__
#define BYPASS(value, to) __builtin_nontemporal_store(value, to)
#define END_BYPASSING() __builtin_ia32_sfence()
#else
#define BYPASS(value, to) (*(to) = (value))
#define END_BYPASSING()
#endif

GA_KERNEL void copy_parts(GA_GLOBAL ulong* to, GA_GLOBAL const ulong* from, long words, long part, int bypasses) {
  GA_GLOBAL ulong8* to_lines = (GA_GLOBAL ulong8*)to;
  GA_GLOBAL const ulong8* from_lines = (GA_GLOBAL const ulong8*)from;
  const long share = 8 * STREAMS * part;
  if ((ga_global_id(0) + 1) * share > words) {
    for (long word = ga_global_id(0) * share; word < words; ++word) {
      to[word] = from[word];
    }
  } else if (bypasses) {
    EACH_LINE(line) {
      PREFETCH(from_lines + line, 0);
      BYPASS(from_lines[line], to_lines + line);
    }
    END_BYPASSING();
  } else {
    EACH_LINE(line) {
      PREFETCH(from_lines + line, 0);
      PREFETCH(to_lines + line, 1);
      to_lines[line] = from_lines[line];
    }
  }
}
