#include "hooks/client.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace gpuassay::watch::client {
namespace {

// Names the account of the process that opened one, for its children.
constexpr const char* account_variable = "GPUASSAY_WATCH_ACCOUNT";

struct Link {
  std::mutex connecting;
  Ledger* ledger = nullptr;
  std::atomic<std::uint16_t> account = 0;
  std::array<bool, 2> hooked{};
  std::array<Text<512>, 2> problems{};
};

// Nothing in it is ever destroyed: programs release memory from destructors and other threads while they exit.
constinit Link link;

// Throws if it cannot.
bool open_ledger(bool or_make_one) {
  const std::lock_guard lock(link.connecting);
  if (link.ledger != nullptr) return true;
  if (const char* address = std::getenv(ledger_variable)) {
    link.ledger = new Ledger(address);
    const char* inherited = std::getenv(account_variable);
    link.account = std::strtoul(inherited != nullptr ? inherited : "", nullptr, 10) % decltype(Tables::accounts)::room;
  } else if (or_make_one) {
    link.ledger = new Ledger(Settings{});
  } else {
    return false;
  }
  pthread_atfork(nullptr, nullptr, [] { link.ledger->forget_parent(); });
  return true;
}

}  // namespace

bool connect() {
  try {
    return open_ledger(false);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gpuassay watch: %s is not watched: %s\n", program_invocation_short_name, error.what());
    return false;
  }
}

void announce(Api api, std::string_view problem) {
  link.hooked.at(static_cast<std::size_t>(api)) = problem.empty();
  link.problems.at(static_cast<std::size_t>(api)) = Text<512>::from(problem.substr(0, 511));
  link.ledger->announce(api, problem);
}

void note_gap(std::string_view reason) {
  link.ledger->note_gap(reason);
}

bool is_lazy() {
  return link.ledger->settings().lazy;
}

DeviceIndex device(std::string_view identity, std::string_view name, std::uint64_t real_bytes) {
  return link.ledger->device(identity, name, real_bytes);
}

Ledger::Room room(DeviceIndex device, Ledger::Room real) {
  return link.ledger->room(device, link.account, real);
}

void record_unspecified_shortage(DeviceIndex device) {
  link.ledger->record_unspecified_shortage(device, link.account);
}

Claim::~Claim() {
  if (ticket_.slot != 0) link.ledger->release(ticket_);
}

std::optional<Claim> Claim::make(DeviceIndex device, Kind kind, std::uint64_t bytes, bool deferred) {
  const std::optional<Ticket> ticket = link.ledger->request(device, link.account, kind, bytes, deferred);
  if (!ticket) return std::nullopt;
  Claim claim;
  claim.ticket_ = *ticket;
  return claim;
}

Claim Claim::idle(DeviceIndex device, Kind kind, std::uint64_t bytes) {
  Claim claim;
  claim.ticket_ = link.ledger->count_idle(device, link.account, kind, bytes);
  return claim;
}

void Claim::abandon(std::vector<Claim> claims) {
  std::vector<Ticket> tickets;
  tickets.reserve(claims.size());
  for (Claim& claim : claims) {
    tickets.push_back(std::exchange(claim.ticket_, {}));
  }
  link.ledger->abandon(tickets);
}

void Claim::grant(std::uint64_t bytes) const {
  link.ledger->grant(ticket_, bytes);
}

bool Claim::use() const {
  return link.ledger->use(ticket_);
}

void Claim::record_shortage() const {
  link.ledger->record_shortage(ticket_);
}

void Claim::leave_to_driver() const {
  link.ledger->leave_to_driver(ticket_);
}

// What gpuassay/watch.py calls. The others follow a gpuassay_watch_start that succeeded.
#pragma GCC visibility push(default)
extern "C" {

/// Opens the ledger, or makes one, and an account in it. Gives the account, with the ledger's address in `text`;
/// or else -1, with the reason.
int gpuassay_watch_start(char* text, std::size_t room) {
  try {
    open_ledger(true);
    const std::optional<std::uint16_t> account = link.ledger->open_account();
    if (!account) throw std::runtime_error("the ledger has no room for another account");
    std::snprintf(text, room, "%s", link.ledger->address().c_str());
    return link.account = *account;
  } catch (const std::exception& error) {
    std::snprintf(text, room, "%s", error.what());
    return -1;
  }
}

/// Null if the hook of this Api works in this process. Or else its problem, which is empty if it was never loaded.
const char* gpuassay_watch_hook_problem(std::size_t api) {
  return link.hooked.at(api) ? nullptr : link.problems.at(api).characters.data();
}

std::uint32_t gpuassay_watch_mark() {
  return link.ledger->mark(link.account);
}

void gpuassay_watch_set_budget(std::uint64_t bytes) {
  link.ledger->set_budget(link.account, bytes);
}

/// Writes five numbers.
void gpuassay_watch_figures(std::uint64_t* figures) {
  const Account account = link.ledger->figures(link.account);
  const std::array values{account.live_bytes, account.peak_bytes, account.leftover_bytes, account.allocations,
                          account.failed_allocations};
  std::copy(values.begin(), values.end(), figures);
}
}
#pragma GCC visibility pop

}  // namespace gpuassay::watch::client
