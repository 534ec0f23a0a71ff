// Defines ga_read_<Type> and ga_write_<Type>, for an element at a byte address. A struct moves as words of its
// alignment, which is all that is known of the address; a number is its own word.
#define GA_DEFINE_ACCESS(Type, Word)                                 \
  typedef union {                                                    \
    Type value;                                                      \
    Word word[sizeof(Type) / sizeof(Word)];                          \
  } Type##Words;                                                     \
  GA_FUNCTION Type ga_read_##Type(GA_GLOBAL const char* at) {        \
    Type##Words words;                                               \
    for (uint i = 0; i < sizeof(Type) / sizeof(Word); ++i) {         \
      words.word[i] = ((GA_GLOBAL const Word*)at)[i];                \
    }                                                                \
    return words.value;                                              \
  }                                                                  \
  GA_FUNCTION void ga_write_##Type(GA_GLOBAL char* at, Type value) { \
    Type##Words words;                                               \
    words.value = value;                                             \
    for (uint i = 0; i < sizeof(Type) / sizeof(Word); ++i) {         \
      ((GA_GLOBAL Word*)at)[i] = words.word[i];                      \
    }                                                                \
  }
