// Raw transfers. A case's `explains` names the cases that would fail with it.

#include "driver/across_queues.hpp"
#include "gpuassay/driver_call.hpp"
#include "raw/driver.hpp"
#include "vocabulary.hpp"

namespace gpuassay::cases {
namespace {

using raw::Object;
using raw::RawCase;

const Axis odd_sizes = sizes({1, 2, 3, 7, 255, 256, 1001, 4097, 65536, 1048577});
const Axis some_sizes = sizes({1, 1001, 4096, 1048577});

constexpr const char* transfer_rule =
    "A read gives the bytes that were last written to its range (clEnqueueWriteBuffer, clEnqueueReadBuffer, "
    "cuMemcpyHtoDAsync, cuMemcpyDtoHAsync).";

}  // namespace

GPUASSAY_CASE_WITH(RawCase, driver, write_and_read,
                   raw::grid(raw::transfers, transfer_rule)
                       .quick({odd_sizes})
                       .quick({sizes({67108864})})
                       .needs(arrays(1))
                       .controls(Control::room)
                       .explains({"*"})) {
  const HostArray host = inputs().bytes(size());
  expect_contents(buffer(host), host);
}

GPUASSAY_CASE_WITH(RawCase, driver, write_at_offset,
                   raw::grid(raw::transfers, transfer_rule)
                       .quick({{"offset", {1, 1024, 65539}}, some_sizes})
                       .needs(arrays(1))
                       .explains({"*"})) {
  const HostArray before = inputs().bytes(number("offset") + size() + 9);
  const HostArray part = inputs().bytes(size());
  const Object whole = buffer(before);
  driver().write(whole, number("offset"), part.bytes());
  expect_contents(whole, overwritten(before, number("offset"), part.bytes()));
}

GPUASSAY_CASE_WITH(RawCase, driver, read_at_offset,
                   raw::grid(raw::transfers, transfer_rule)
                       .quick({{"offset", {1, 1024, 65539}}, some_sizes})
                       .needs(arrays(1))
                       .controls(Control::guards)
                       .explains({"*"})) {
  const HostArray host = inputs().bytes(number("offset") + size() + 9);
  // The host's memory has guard bytes too.
  HostArray got = inputs().bytes(size() + 32);
  const HostArray expected = overwritten(got, 16, host.bytes().subspan(number("offset"), size()));
  driver().read(buffer(host), number("offset"), got.bytes().subspan(16, size()));
  expect_equal(got, expected);
}

GPUASSAY_CASE_WITH(
    RawCase, driver, fill,
    raw::grid(raw::transfers,
              "A fill sets the given range of bytes, and no others (clEnqueueFillBuffer, cuMemsetD8Async).")
        .quick({{"offset", {0, 3, 4, 1024}}, some_sizes})
        .needs(arrays(1))
        .controls(Control::guards)
        .explains({"*"})) {
  const HostArray before = inputs().bytes(number("offset") + size() + 33);
  const Object whole = buffer(before);
  driver().fill(whole, number("offset"), size(), std::byte{0x3C});
  expect_contents(whole, overwritten(before, number("offset"), std::vector(size(), std::byte{0x3C})));
}

GPUASSAY_CASE_WITH(
    RawCase, driver, copy,
    raw::grid(raw::transfers,
              "A copy moves the given range of bytes, and no others (clEnqueueCopyBuffer, cuMemcpyDtoDAsync).")
        .quick({{"from", {0, 5}}, {"to", {0, 1024}}, some_sizes})
        .quick({{"from", {0}}, {"to", {0}}, sizes({33554433})})
        .needs(arrays(2))
        .explains({"*"})) {
  const HostArray source = inputs().bytes(number("from") + size() + 9);
  const HostArray before = inputs().bytes(number("to") + size() + 9);
  const Object target = buffer(before);
  driver().copy(target, number("to"), buffer(source), number("from"), size());
  expect_contents(target, overwritten(before, number("to"), source.bytes().subspan(number("from"), size())));
}

// A length that is cut to 32 bits leaves the end untouched, so only that is compared.
GPUASSAY_CASE_WITH(RawCase, driver, huge_transfer,
                   raw::grid(raw::transfers,
                             "A fill or a copy may cover any range of a buffer (clEnqueueFillBuffer, "
                             "clEnqueueCopyBuffer, cuMemsetD8Async, cuMemcpyDtoDAsync).")
                       .full({{"call", {"fill", "fill_end", "copy"}}, sizes({std::int64_t{4294969345}})})
                       .needs(arrays(2))
                       .explains({"scan/huge/*"})) {
  require(static_cast<std::size_t>(size()) <= info().max_allocation_bytes, "allocations of over 4 GiB");
  HostArray end = inputs().bytes(std::min<std::int64_t>(size(), 4096));
  const std::size_t start = size() - end.size();
  const Object target = driver().allocate(size());
  driver().write(target, start, inputs().bytes(end.size()).bytes());
  if (text("call") != "copy") {
    const std::size_t from = text("call") == "fill" ? 0 : start;
    std::fill(end.bytes().begin(), end.bytes().end(), std::byte{0x3C});
    driver().fill(target, from, size() - from, std::byte{0x3C});
  } else {
    const Object source = driver().allocate(size());
    driver().write(source, start, end.bytes());
    driver().copy(target, 0, source, 0, size());
  }
  HostArray got(uint8, end.shape());
  driver().read(target, start, got.bytes());
  expect_equal(got, end);
}

GPUASSAY_CASE_WITH(RawCase, driver, events_order_queues,
                   raw::grid(raw::transfers,
                             "Work that waits for an event starts only when that event has completed "
                             "(clEnqueueBarrierWithWaitList, cuStreamWaitEvent).")
                       .explains({"*queue*", "memory/many_threads", "*/timed_*"})) {
  const HostArray host = inputs().bytes(4096);
  HostArray got(uint8, {4096});
  if constexpr (GPUASSAY_WITH_OPENCL) {
    if (info().api == "opencl") copy_across_opencl_queues(driver(), poisoned(4096), buffer(host), got);
  }
  if constexpr (GPUASSAY_WITH_CUDA) {
    if (info().api == "cuda") copy_across_cuda_streams(driver(), poisoned(4096), buffer(host), got);
  }
  expect_equal(got, host);
}

GPUASSAY_CASE_WITH(
    RawCase, driver, memory_is_returned,
    raw::grid(raw::transfers,
              "A buffer is deleted once it is released and its commands have ended (clReleaseMemObject, cuMemFree).")
        .takes_whole_device()
        .explains({"headroom/*"})) {
  const std::size_t piece =
      std::min({probe_limit() / 4, info().max_allocation_bytes, info().shares_host_memory ? 40 * MiB : GiB});
  const auto cycle = [&] { driver().fill(driver().allocate(piece), 0, piece, std::byte{1}); };
  cycle();
  const std::optional<std::size_t> before = driver().used_bytes();
  // Where the driver cannot say what is in use, more than all there is goes through it.
  const std::size_t rounds = before ? 16 : std::min<std::size_t>(info().memory_bytes / piece + 2, 512);
  for (std::size_t round = 0; round < rounds; ++round) {
    try {
      cycle();
    } catch (const std::runtime_error& error) {
      const std::string status = FailedCall::of(error).status;
      if (status.find("OUT_OF_") == std::string::npos && status != "CL_MEM_OBJECT_ALLOCATION_FAILURE") throw;
      throw Leak("after " + format_bytes((round + 1) * piece) + " were allocated and released, " + error.what());
    }
  }
  const std::size_t growth = std::max(driver().used_bytes().value_or(0), before.value_or(0)) - before.value_or(0);
  if (growth < rounds * piece * 3 / 4) return;
  throw Leak(format_bytes(growth) + " stayed in use after " + format_bytes(rounds * piece) +
             " were allocated and released");
}

}  // namespace gpuassay::cases
