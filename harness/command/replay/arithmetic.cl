// What Clang's sanitizer calls. Each writes outside all memory, so that Oclgrind reports it.
void __ubsan_handle_float_cast_overflow_minimal(void) {
  *(volatile __global char*)1 = 0;
}
void __ubsan_handle_divrem_overflow_minimal(void) {
  *(volatile __global char*)2 = 0;
}
