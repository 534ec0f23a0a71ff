#include "history/other_load.hpp"

#include <algorithm>
#include <vector>

#include "history/judgement.hpp"
#include "history/statistics.hpp"

namespace gpuassay::history {

double slowdown_by(double load) {
  return 1 / (1 - std::clamp(load, 0.0, highest_load));
}

bool is_explained_by_load(std::span<const double> times, std::span<const double> loads, const Step& rise,
                          double threshold) {
  const double usual_slowdown = slowdown_by(median(loads.first(rise.first)));
  std::vector<double> calm;
  std::vector<double> all;
  for (std::size_t place = rise.first; place < times.size(); ++place) {
    const double slowdown = slowdown_by(loads[place]) / usual_slowdown;
    const bool is_calm = slowdown <= slowdown_by(notable_load);
    if (is_calm) calm.push_back(times[place]);
    // Work that shares its cores is as noisy as any on a processor.
    all.push_back(is_calm ? times[place] : times[place] / (slowdown * (1 + processor_noise)));
  }
  const auto shows_rise = [&](const std::vector<double>& some) {
    return some.size() >= confirming_runs && median(some) > rise.before * (1 + threshold);
  };
  return calm.size() < all.size() && !shows_rise(calm) && !shows_rise(all);
}

}  // namespace gpuassay::history
