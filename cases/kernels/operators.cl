// The functions that the struct operators call. Each struct is declared by its dtype.

#ifdef GA_DECLARED_Matrix
GA_FUNCTION Matrix product(Matrix a, Matrix b) {
  Matrix result;
  result.m[0] = a.m[0] * b.m[0] + a.m[1] * b.m[2];
  result.m[1] = a.m[0] * b.m[1] + a.m[1] * b.m[3];
  result.m[2] = a.m[2] * b.m[0] + a.m[3] * b.m[2];
  result.m[3] = a.m[2] * b.m[1] + a.m[3] * b.m[3];
  return result;
}
#endif

#ifdef GA_DECLARED_Marked
GA_FUNCTION Marked count_unmarked(Marked a, Marked b) {
  Marked result;
  result.mark = 0x5EA1;
  result.items = a.items + b.items;
  result.unmarked = a.unmarked + b.unmarked + (a.mark != result.mark) + (b.mark != result.mark);
  return result;
}
#endif

#ifdef GA_DECLARED_Run
GA_FUNCTION Run extend(Run a, Run b) {
  if (b.restarts) return b;
  a.sum += b.sum;
  a.items += b.items;
  return a;
}
#endif
