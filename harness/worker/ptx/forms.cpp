#include "ptx/forms.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace gpuassay::ptx {

const std::deque<Form>& forms() {
  static const std::deque<Form> all = [] {
    Table table;
    for (const auto add : {add_moves, add_arithmetic, add_bit_forms, add_packed_forms, add_conversions, add_float_forms,
                           add_predicate_forms, add_warp_forms}) {
      add(table);
    }
    for (Form& form : table.rows) {
      if (!form.pattern.empty()) continue;
      for (std::size_t place = 0; place < form.results.size() + form.sources.size(); ++place) {
        form.pattern += place == 0 ? "$" : ", $";
      }
    }
    return std::move(table.rows);
  }();
  return all;
}

const Form& form_named(const std::string& name) {
  const auto found = std::ranges::find(forms(), name, &Form::name);
  if (found == forms().end()) throw std::logic_error("there is no instruction " + name);
  return *found;
}

Form& Table::add(const std::string& stem, const std::string& suffixes, int bits, std::vector<Slot> results,
                 std::vector<Slot> sources, std::function<Out(const In&)> compute) {
  rows.push_back({stem + "." + suffixes, stem + "." + std::to_string(bits), std::move(results), std::move(sources),
                  std::move(compute)});
  return rows.back();
}

Form& Table::add(const std::string& stem, const Type& type, std::size_t sources,
                 std::function<Out(const In&)> compute) {
  return add(stem, suffix_of(type), type.bits, {slot_of(type)}, std::vector(sources, slot_of(type)),
             std::move(compute));
}

std::string suffix_of(const Type& type) {
  return (type.is_float() ? 'f' : type.is_signed ? 's' : 'u') + std::to_string(type.bits);
}

std::string bits_suffix(const Type& type) {
  return 'b' + std::to_string(type.bits);
}

std::string suffix_of(Rounding rounding) {
  return {'r', "nzpm"[static_cast<int>(rounding)]};
}

Slot slot_of(const Type& type) {
  const Bank bank = type.bits == 64 ? Bank::b64 : type.bits == 16 ? Bank::b16 : Bank::b32;
  return {bank, type.is_float() ? Role::real : Role::any};
}

Integer saturated(const Type& type, Integer value) {
  return std::clamp(value, type.lowest(), type.highest());
}

Integer part_of(const Type& type, Word word, int index) {
  return type.integer(word >> (index * type.bits) & type.mask());
}

Out float_result(const Type& type, Real value, Rounding rounding) {
  return std::isnan(value) ? Out(Promise::unspecified) : Out(type.word(value, rounding));
}

}  // namespace gpuassay::ptx
