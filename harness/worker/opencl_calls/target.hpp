#pragma once

#include <set>

#include "raw/opencl.hpp"
#include "sequences/dialect.hpp"

namespace gpuassay::opencl_calls {

/// What the model must know of a device. A process that loads no driver can have one too.
struct Target {
  std::string api = "opencl";
  std::string name = {};
  std::string driver = {};
  std::string version = {};  ///< Such as "3.0".
  bool is_full_profile = false;
  bool is_simulator = false;
  bool builds_kernels = false;
  bool links = false;
  bool has_out_of_order_queues = false;
  bool has_svm = false;
  bool has_fine_svm = false;
  std::size_t parts = 0;  ///< The compute units, if it can be divided by counts.
  std::size_t base_alignment = 0;
  std::size_t max_allocation_bytes = 0;
  std::size_t max_group_size = 0;  ///< Along every axis.
  /// Such as "2d rgba_uint8", and again with " writable" if kernels may write it.
  std::set<std::string> images = {};

  static Target describe(cl_device_id device, cl_context context, const DeviceInfo& info);
};

struct ImageType {
  std::string_view name;
  sequences::Value constant;
  int axes;  ///< An array's layers are its last.
  bool is_array = false;
};

/// How a colour for a fill is made from a channel's bytes. The bytes of an `opaque` format are not checked, since a
/// driver need not keep a NaN's payload, or -128 apart from -127.
enum class Channel : std::uint8_t { unsigned_integer, signed_integer, normalised, opaque };

struct ImageFormat {
  std::string_view name;
  sequences::Value order;
  sequences::Value type;
  std::size_t channels;
  std::size_t channel_bytes;
  Channel channel;

  std::size_t bytes() const { return channels * channel_bytes; }
};

const std::vector<ImageType>& image_types();
const std::vector<ImageFormat>& image_formats();

}  // namespace gpuassay::opencl_calls
