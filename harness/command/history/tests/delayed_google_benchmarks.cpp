// A plain Google Benchmark program that does real work, with a planted delay.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "planted_delay.hpp"

namespace {

void add(const char* name, const std::function<void()>& work) {
  benchmark::RegisterBenchmark(name,
                               [run = with_planted_delay(work)](benchmark::State& state) {
                                 while (state.KeepRunning()) {
                                   run();
                                   benchmark::ClobberMemory();
                                 }
                               })
      ->MinTime(0.03)
      ->Repetitions(10);
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<unsigned> input(1 << 16);
  std::vector<unsigned> output(input.size());
  std::generate(input.begin(), input.end(), std::mt19937());
  add("scan", [&] { std::inclusive_scan(input.begin(), input.end(), output.begin()); });
  add("sort", [&] {
    output = input;
    std::sort(output.begin(), output.end());
  });
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
