// One of each kind of row that Google Benchmark writes. google_benchmark/ holds what other versions made of it.

#include <benchmark/benchmark.h>

#include <limits>

namespace {

// Each iteration claims to have taken as many microseconds as its argument says.
void steady(benchmark::State& state) {
  while (state.KeepRunning()) {
    state.SetIterationTime(1e-6 * static_cast<double>(state.range(0)));
  }
  state.SetComplexityN(state.range(0));
  state.SetLabel("a \"label\" with NaN and \x01");
  state.counters["undefined"] = std::numeric_limits<double>::quiet_NaN();
  state.counters["endless"] = -std::numeric_limits<double>::infinity();
}

void broken(benchmark::State& state) {
  state.SkipWithError("no such file");
  while (state.KeepRunning()) {
  }
}

// Only from version 1.8 on can a benchmark be skipped without an error.
template <class State>
void skip(State& state) {
  if constexpr (requires { state.SkipWithMessage("no such device"); }) {
    state.SkipWithMessage("no such device");
  } else {
    steady(state);
  }
}

auto add(const char* name, void (*function)(benchmark::State&)) {
  return benchmark::RegisterBenchmark(name, function)->UseManualTime()->Iterations(4);
}

}  // namespace

int main(int argc, char** argv) {
  add("once", steady)->Arg(2);
  add("repeated", steady)->Arg(3)->Repetitions(5)->Unit(benchmark::kMillisecond);
  add("summed_up", steady)->Arg(4)->Repetitions(5)->ReportAggregatesOnly()->Unit(benchmark::kMicrosecond);
  add("fitted", steady)->Arg(10)->Arg(20)->Complexity(benchmark::oN);
  add("broken", broken);
  add("skipped", skip<benchmark::State>)->Arg(5);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
