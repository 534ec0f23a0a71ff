// The host replaces each GA_TEXT_ word with the user's text. It comes last, so that its macros leave the kernels alone.

GA_TEXT_PREAMBLE

GA_FUNCTION GaResult ga_evaluate(int ga_first GA_ARRAYS(GA_VALUE_PARAMETER) GA_SCALARS(GA_VALUE_PARAMETER)) {
  return GA_STORE((GA_TEXT_EXPRESSION));
}
