// Bandwidth on a processor, by parts as in the copy that comes before this text. Each word is a multiple of its place,
// so that the sum of many is known from the sum of their places.

#define FACTOR 0x9E3779B1u
#define LANES (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define LINE(line) ((uint16)(16 * FACTOR * (uint)(line) + seed) + LANES * FACTOR)

GA_KERNEL void write_parts(GA_GLOBAL uint16* to, uint seed, long part, int bypasses) {
  if (bypasses) {
    EACH_LINE(line) {
      BYPASS(LINE(line), to + line);
    }
    END_BYPASSING();
  } else {
    EACH_LINE(line) {
      PREFETCH(to + line, 1);
      to[line] = LINE(line);
    }
  }
}

GA_KERNEL void read_parts(GA_GLOBAL const uint16* from, uint seed, long part, GA_GLOBAL Tally* tally) {
  uint16 sum = 0;
  EACH_LINE(line) {
    PREFETCH(from + line, 0);
    sum += from[line];
  }
  const uint count = STREAMS * part;
  const uint first = ga_global_id(0) * count;
  const uint16 expected = count * LINE(first) + 16 * FACTOR * (count / 2 * (count - 1));
  note(tally, first, any(sum != expected));
  end(tally);
}
