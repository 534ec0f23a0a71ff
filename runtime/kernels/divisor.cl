// Divides a number under 2^31 by a multiplication and a shift, which the host has found.

typedef struct {
  uint value, multiplier, shift;
} GaDivisor;

GA_FUNCTION int ga_divide(int number, GaDivisor by) {
  return (int)((ulong)(uint)number * by.multiplier >> by.shift);
}

// Takes a number's last digit.
GA_FUNCTION int ga_take_digit(int* number, GaDivisor base) {
  const int whole = *number;
  *number = ga_divide(whole, base);
  return whole - *number * (int)base.value;
}
