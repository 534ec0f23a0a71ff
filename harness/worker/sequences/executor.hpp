#pragma once

#include <bit>
#include <chrono>
#include <exception>
#include <functional>
#include <map>
#include <span>
#include <stdexcept>

#include "raw/call.hpp"
#include "sequences/script.hpp"

namespace gpuassay::sequences {

/// A driver's function, with each of its arguments and its result as a word.
using Function = std::function<Word(std::span<const Word>)>;

template <class Native>
Native from_word(Word word) {
  if constexpr (std::is_pointer_v<Native>) {
    return std::bit_cast<Native>(static_cast<std::uintptr_t>(word));
  } else if constexpr (std::is_class_v<Native>) {
    return std::bit_cast<Native>(word);
  } else {
    return static_cast<Native>(word);
  }
}

template <class Native>
Word to_word(Native value) {
  if constexpr (std::is_pointer_v<Native>) {
    return std::bit_cast<std::uintptr_t>(value);
  } else {
    return static_cast<Word>(value);
  }
}

template <class Result, class... Parameters, std::size_t... index>
Word call_with(raw::Call<Result(Parameters...)> call, std::span<const Word> words,
               std::index_sequence<index...> /*all*/) {
  if (words.size() != sizeof...(Parameters))
    throw std::logic_error(std::string("a row gives the wrong number of arguments to ") + call.name);
  if constexpr (std::is_void_v<Result>) {
    call.status(from_word<Parameters>(words[index])...);
    return 0;
  } else {
    return to_word(call.status(from_word<Parameters>(words[index])...));
  }
}

template <class Result, class... Parameters>
std::pair<std::string, Function> by_words(raw::Call<Result(Parameters...)> call) {
  return {call.name, [call](std::span<const Word> words) {
            return call_with(call, words, std::index_sequence_for<Parameters...>());
          }};
}

struct Api {
  std::map<std::string, Function> functions;
  FailedCall (*name_status)(const char* call, int status);
};

struct Conditions {
  std::vector<Word> given;  ///< The values of the script's first variables.
  /// How long a callback may take to come, once it is due.
  std::chrono::milliseconds patience;
  /// Told when the main thread starts on a move.
  std::function<void(std::uint32_t)> on_move = {};
};

struct Failure {
  std::exception_ptr error;
  std::string what;  ///< Which expectation failed. It does not change when other moves go.
  std::uint32_t move = 0;
  std::string_view rule = {};
};

/// Gives the first failure. A wrong byte or answer lets the script run to its end. After any other failure its objects
/// and memory are left to the process, since the driver may still use them.
std::optional<Failure> execute(const Script& script, const Api& api, const Conditions& conditions);

}  // namespace gpuassay::sequences
