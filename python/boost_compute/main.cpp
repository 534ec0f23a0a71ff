// The program behind `--binding boost-compute`: its end of the protocol in docs/binding-protocol.md.

#include <algorithm>
#include <cstdio>
#include <iostream>
#include <nlohmann/json.hpp>

#include "call.hpp"

namespace server {
namespace {

using nlohmann::json;

constexpr int answer_descriptor = 3;

// What its reference offers, for operands of one type. It has no axes, and orders no NaNs, so not special values.
constexpr const char* declarations = R"({
  "documented": {
    "biuf": "upload copy/plain astype zeros* ones* equal not_equal less* greater* logical_and logical_or logical_not where/plain any all count_nonzero index slice take/plain gather/plain assign/array assign/steps assign/scatter concat stack flip roll transpose !*/promoted !*/float_scalar !*/axis !*/axes !astype/complex*",
    "iuf": "add subtract multiply negate positive square abs maximum minimum clip where sum prod max min arg* sort cumulative_* diff dot vdot full* empty* copy arange fill assign/scalar assign/element !*/host_operand !*/floats_to_integers !*/complex_scalar !m??/initial !*/subset",
    "biu": "bitwise_* invert",
    "iu": "*_shift",
    "u": "floor_divide modulo",
    "f": "divide pow is* signbit a??? a???h a???pi atan2 atan2pi cbrt ceil copysign cos* sin* tan* erf* exp exp2 exp10 expm1 fabs floor fmod hypot ?gamma log log? log1? nextafter rint round sqrt trunc"
  },
  "layouts": ["c_order", "long", "offset", "steps", "reversed", "fortran", "mixed_orders", "permuted", "broadcast",
              "empty", "0d", "0d_first", "0d_last"],
  "promises": ["in place"]
})";

class Server {
 public:
  Server() {
    add_elementwise(offers_);
    add_functions_of_lines(offers_);
    add_making_and_copying(offers_);
  }

  /// `data` has the bytes that follow the request, and then those that follow the answer.
  json answer(const json& request, std::vector<char>& data) {
    const std::string kind = request.at("request");
    const std::vector<char> received = std::exchange(data, {});
    if (kind == "hello") return hello();
    if (kind == "call") return call(request);
    if (kind == "upload") {
      const Array array = make_array(type_named(request.at("dtype")), request.at("shape"));
      array.type().copy_from_host(received.data(), array.whole);
      return keep(array);
    }
    if (kind == "download") {
      const Range range = dense(arrays_.at(request.at("array")));
      data.resize(range.count * range.type->size);
      range.type->copy_to_host(range, data.data());
      return {{"bytes", data.size()}};
    }
    if (kind == "view") {
      const Array& base = arrays_.at(request.at("array"));
      return keep(strided_view(base, request.at("shape"), request.at("strides"), request.at("offset")));
    }
    if (kind == "open") {
      open_device(request.at("platform"), request.at("device"));
    } else if (kind == "free") {
      for (const json& number : request.at("arrays")) {
        arrays_.erase(number.get<long>());
      }
    } else {
      require(kind == "finish", "a request that it knows");
      finish();
    }
    return json::object();
  }

 private:
  json hello() const {
    json hello = json::parse(declarations);
    hello.update({{"protocol", 1}, {"api", "opencl"}, {"version", boost_version()}});
    for (const auto& [name, offer] : offers_) {
      hello["functions"].push_back(name);
    }
    return hello;
  }

  json keep(const Array& array) {
    arrays_.emplace(++last_number_, array);
    return describe(last_number_);
  }

  json describe(long number) const {
    const Array& array = arrays_.at(number);
    return {{"array", number}, {"dtype", array.type().dtype}, {"shape", array.shape}};
  }

  Argument decode(const json& value) const {
    if (value.is_null()) return {};
    if (value.is_boolean()) return {Scalar{value.get<bool>() ? 1.0L : 0.0L, true}};
    if (value.is_number()) return {Scalar{value.get<Number>(), true}};
    if (value.is_string()) return {value.get<std::string>()};
    if (value.contains("array")) return {arrays_.at(value.at("array"))};
    if (value.contains("float"))
      return {Scalar{std::strtod(value.at("float").get<std::string>().c_str(), nullptr), false}};
    require(value.is_array(), "real numbers, and no slices beside an array of indices");
    List list;
    for (const json& one : value) {
      list.push_back(decode(one));
    }
    return {list};
  }

  json call(const json& request) {
    const std::string name = request.at("function");
    const Offer& offer = offers_.at(name);
    json named = request.at("keywords");
    const json& positional = request.at("arguments");
    require(positional.size() <= offer.parameters.size(), "fewer arguments");
    for (std::size_t place = 0; place < positional.size(); ++place) {
      named[offer.parameters[place]] = positional[place];
    }
    Call arguments;
    for (const auto& [parameter, value] : named.items()) {
      require(std::ranges::count(offer.parameters, parameter) > 0, "a call without " + parameter);
      arguments[parameter] = decode(value);
    }
    const Array result = offer.run(arguments);
    const json& changed = named[name == "assigned" ? "a" : "out"];
    return changed.is_null() ? keep(result) : describe(changed.at("array"));
  }

  Offers offers_;
  std::map<long, Array> arrays_;
  long last_number_ = 0;
};

json answer_or_error(Server& server, const json& request, std::vector<char>& data) {
  try {
    return server.answer(request, data);
  } catch (const std::exception& error) {
    data.clear();
    const bool is_unsupported = dynamic_cast<const Unsupported*>(&error) != nullptr;
    const char* kind = is_unsupported ? "unsupported" : is_out_of_memory(error) ? "memory" : "other";
    return {{"error", error.what()}, {"kind", kind}};
  }
}

void serve(std::FILE* answers) {
  Server server;
  for (std::string line; std::getline(std::cin, line);) {
    const json request = json::parse(line);
    std::vector<char> data(request.value("bytes", std::size_t{0}));
    if (!std::cin.read(data.data(), std::ssize(data))) return;
    line = answer_or_error(server, request, data).dump(-1, ' ', false, json::error_handler_t::replace) + "\n";
    std::fputs(line.c_str(), answers);
    if (!data.empty()) std::fwrite(data.data(), 1, data.size(), answers);
    std::fflush(answers);
  }
}

}  // namespace
}  // namespace server

int main() {
  try {
    std::FILE* answers = fdopen(server::answer_descriptor, "w");
    if (answers == nullptr) throw std::runtime_error("this program is run by `gpuassay check --binding boost-compute`");
    server::serve(answers);
    server::close_device();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
