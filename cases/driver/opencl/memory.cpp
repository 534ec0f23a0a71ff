// OpenCL's calls on buffers beyond plain transfers: rectangles, patterns and flags of access.

#include "driver/box.hpp"
#include "driver/opencl/api_case.hpp"

namespace gpuassay::cases {
namespace {

const std::map<std::string, cl_mem_flags> placements{{"none", 0},
                                                     {"alloc", CL_MEM_ALLOC_HOST_PTR},
                                                     {"copy", CL_MEM_COPY_HOST_PTR},
                                                     {"alloc_and_copy", CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR},
                                                     {"use", CL_MEM_USE_HOST_PTR}};
const std::map<std::string, cl_mem_flags> host_accesses{
    {"write_only", CL_MEM_HOST_WRITE_ONLY}, {"read_only", CL_MEM_HOST_READ_ONLY}, {"none", CL_MEM_HOST_NO_ACCESS}};
const std::map<std::string, cl_map_flags> map_flags{
    {"read", CL_MAP_READ}, {"write", CL_MAP_WRITE}, {"invalidate", CL_MAP_WRITE_INVALIDATE_REGION}};

class FlagCase : public ApiCase {
 public:
  using ApiCase::ApiCase;

  /// A buffer that holds `items`, with these flags and the grid's placement. The host does not write to it.
  Handle<cl_mem> placed(cl_mem_flags flags) {
    const cl_mem_flags placement = placements.at(text("placement"));
    const bool from_host = (placement & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR)) != 0;
    auto made =
        RAW(clCreateBuffer).make(context(), flags | placement, bytes, from_host ? lent.bytes().data() : nullptr);
    if (!from_host) driver().copy(made, 0, buffer(items), 0, bytes);
    // A copy must have been taken by now.
    if ((placement & CL_MEM_COPY_HOST_PTR) != 0) std::ranges::fill(lent.bytes(), Output::poison);
    return made;
  }

  HostArray lent = items;
};

}  // namespace

OPENCL_CASE(rectangle,
            on_opencl(raw::extras,
                      "A rectangular command moves the given region, and a pitch of 0 means the region's own "
                      "(clEnqueueReadBufferRect, clEnqueueWriteBufferRect, clEnqueueCopyBufferRect).")
                .quick({{"call", {"read", "write", "copy"}}, {"pitches", {"given", "from_only", "to_only"}}})) {
  for (int round = 0; round < 12; ++round) {
    const Triple extent = draw_extent(inputs(), 3);
    // Each side's box, and the pitches that the driver is told.
    const auto side = [&](const char* other_only) {
      Box box = Box::draw(inputs(), extent);
      if (text("pitches") != other_only) return std::pair(box, box);
      box = {{0, box.origin[1] % extent[1], box.origin[2]}, extent[0], extent[0] * extent[1]};
      return std::pair(box, Box{box.origin});
    };
    const auto [from_box, from] = side("to_only");
    const auto [to_box, to] = side("from_only");
    const HostArray source = inputs().bytes(from_box.bytes(extent));
    HostArray target = inputs().bytes(to_box.bytes(extent));
    const HostArray expected = with_box(target, to_box, source, from_box, extent);
    const auto from_buffer = buffer(source);
    const auto to_buffer = buffer(target);
    if (text("call") == "read") {
      RAW(clEnqueueReadBufferRect)
      (queue(), from_buffer, CL_TRUE, from.origin, to.origin, extent, from.row_pitch, from.slice_pitch, to.row_pitch,
       to.slice_pitch, target);
      expect_equal(target, expected);
      continue;
    }
    if (text("call") == "write") {
      RAW(clEnqueueWriteBufferRect)
      (queue(), to_buffer, CL_FALSE, to.origin, from.origin, extent, to.row_pitch, to.slice_pitch, from.row_pitch,
       from.slice_pitch, source);
    } else {
      RAW(clEnqueueCopyBufferRect)
      (queue(), from_buffer, to_buffer, from.origin, to.origin, extent, from.row_pitch, from.slice_pitch, to.row_pitch,
       to.slice_pitch);
    }
    expect_contents(to_buffer, expected);
  }
}

OPENCL_CASE(copy_within, on_opencl(raw::extras,
                                   "A copy within one buffer is allowed if its regions do not overlap, even where "
                                   "their rows alternate (clEnqueueCopyBuffer, clEnqueueCopyBufferRect).")
                             .quick({{"regions", {"lines", "side_by_side", "stacked"}}})) {
  const Triple extent{13, 3, 2};
  const Box from{{1, 1, 0}, 32, 160};
  const Box to{text("regions") == "stacked" ? Triple{3, 0, 2} : Triple{14, 1, 0}, 32, 160};
  const HostArray host = inputs().bytes(800);
  const auto whole = buffer(host);
  if (text("regions") == "lines") {
    driver().copy(whole, 301, whole, 1, 300);
    return expect_contents(whole, overwritten(host, 301, host.bytes().subspan(1, 300)));
  }
  RAW(clEnqueueCopyBufferRect)(queue(), whole, whole, from.origin, to.origin, extent, 32, 160, 32, 160);
  expect_contents(whole, with_box(host, to, host, from, extent));
}

OPENCL_CASE(fill_pattern, on_opencl(raw::extras,
                                    "A fill repeats a pattern of 1 to 128 bytes, whose memory may be used again as "
                                    "soon as the call returns (clEnqueueFillBuffer).")
                              .quick({{"width", {1, 2, 4, 8, 16, 32, 64, 128}}})) {
  const auto width = static_cast<std::size_t>(number("width"));
  const HostArray before = inputs().bytes(50 * number("width"));
  HostArray pattern = inputs().bytes(number("width"));
  const HostArray expected = overwritten(before, 3 * width, repeated(pattern.bytes(), 45 * width).bytes());
  const auto whole = buffer(before);
  const auto gate = RAW(clCreateUserEvent).make(context());
  RAW(clEnqueueFillBuffer)(queue(), whole, pattern, width, 3 * width, 45 * width, 1, gate.list());
  std::ranges::fill(pattern.bytes(), Output::poison);
  RAW(clSetUserEventStatus)(gate, CL_COMPLETE);
  expect_contents(whole, expected);
}

GPUASSAY_CASE_WITH(FlagCase, driver, host_access,
                   on_opencl(raw::extras,
                             "A flag of host access bars just those reads, writes and maps "
                             "(clEnqueueReadBuffer, clEnqueueWriteBuffer, clEnqueueMapBuffer).")
                       .quick({rows_of("access", host_accesses), rows_of("placement", placements)})) {
  const auto barred = placed(CL_MEM_READ_WRITE | host_accesses.at(text("access")));
  const auto map = [&](cl_map_flags flags) {
    return RAW(clEnqueueMapBuffer).status(queue(), barred, CL_TRUE, flags, 0, bytes);
  };
  HostArray other = stepped({1});
  if (text("access") == "read_only") {
    expect_contents(barred, items);
  } else {
    RAW(clEnqueueReadBuffer).refuses(CL_INVALID_OPERATION, queue(), barred, CL_TRUE, 0, bytes, other);
    ANSWER_IS(map(CL_MAP_READ), nullptr);
  }
  if (text("access") == "write_only") {
    driver().write(barred, 0, other.bytes());
  } else {
    RAW(clEnqueueWriteBuffer).refuses(CL_INVALID_OPERATION, queue(), barred, CL_TRUE, 0, bytes, other);
    ANSWER_IS(map(CL_MAP_WRITE), nullptr);
  }
  const auto open = poisoned(bytes);
  driver().copy(open, 0, barred, 0, bytes);
  expect_contents(open, text("access") == "write_only" ? other : items);
}

GPUASSAY_CASE_WITH(FlagCase, driver, map_around_kernel,
                   on_opencl(raw::extras,
                             "A map shows what kernels wrote, in the lent memory if there is some, and kernels see "
                             "what was written to it (clEnqueueMapBuffer).")
                       .quick({rows_of("map", map_flags), rows_of("placement", placements)})) {
  const auto whole = placed(CL_MEM_READ_WRITE);
  const auto step = kernel("step_up");
  run(step, count, {Argument::handle(whole), Argument::value(1)});
  cl_event mapped = nullptr;
  auto* const half = static_cast<std::int32_t*>(
      RAW(clEnqueueMapBuffer)
          .pointer(queue(), whole, CL_FALSE, map_flags.at(text("map")), bytes / 2, bytes / 2, 0, nullptr, &mapped));
  RAW(clWaitForEvents)(1, raw::own(mapped).list());
  items = stepped({1});
  const std::span later = items.as<std::int32_t>().subspan(count / 2);
  if (text("placement") == "use") {
    ANSWER_IS(half, &lent.as<std::int32_t>()[count / 2]);
  }
  if (text("map") != "invalidate") expect_equal(as_bytes(std::span(half, count / 2)), as_bytes(later));
  if (text("map") != "read") {
    std::ranges::reverse(later);
    std::ranges::copy(later, half);
  }
  RAW(clEnqueueUnmapMemObject)(queue(), whole, half);
  run(step, count);
  expect_contents(whole, stepped({1}));
}

GPUASSAY_CASE_WITH(FlagCase, driver, buffer_queries,
                   on_opencl(raw::extras,
                             "A buffer says how it was made, and a sub-buffer inherits its flags (clGetMemObjectInfo, "
                             "clCreateSubBuffer).")
                       .quick({rows_of("placement", placements)})) {
  const cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY;
  const auto whole = placed(flags);
  const cl_buffer_region region{0, bytes / 2};
  const auto part = RAW(clCreateSubBuffer).make(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
  const auto query = RAW(clGetMemObjectInfo);
  for (const auto& [asked, size, parent] : {std::tuple(whole, bytes, cl_mem{}), {part, region.size, whole}}) {
    ANSWER_IS(query.ask<cl_mem_object_type>(asked, CL_MEM_TYPE), CL_MEM_OBJECT_BUFFER);
    ANSWER_IS(query.ask<cl_mem_flags>(asked, CL_MEM_FLAGS), flags | placements.at(text("placement")));
    ANSWER_IS(query.ask<std::size_t>(asked, CL_MEM_SIZE), size);
    ANSWER_IS(query.ask<cl_context>(asked, CL_MEM_CONTEXT), context());
    ANSWER_IS(query.ask<cl_mem>(asked, CL_MEM_ASSOCIATED_MEMOBJECT), parent);
    ANSWER_IS(query.ask<void*>(asked, CL_MEM_HOST_PTR), text("placement") == "use" ? lent.bytes().data() : nullptr);
  }
  const auto out = RAW(clCreateBuffer).make(context(), CL_MEM_WRITE_ONLY, bytes);
  run(kernel("copy"), count, {Argument::handle(out), Argument::handle(whole)});
  expect_contents(out, items);
}

OPENCL_CASE(buffer_with_properties,
            on_opencl(raw::extras,
                      "A buffer that is made with an empty list of properties is a plain one, and gives that list back "
                      "(clCreateBufferWithProperties, clGetMemObjectInfo).")) {
  require_version("3.0");
  const std::vector<cl_mem_properties> none{0};
  const auto made = RAW(clCreateBufferWithProperties).make(context(), none, CL_MEM_COPY_HOST_PTR, bytes, items);
  expect_contents(made, items);
  ANSWER_IS(RAW(clGetMemObjectInfo).ask_list<cl_mem_properties>(made, CL_MEM_PROPERTIES), none);
}

}  // namespace gpuassay::cases
