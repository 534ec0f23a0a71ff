#include "ledger/ledger.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <system_error>

namespace gpuassay::watch {
namespace {

// Changes with the layout, so that a hook of another release refuses the ledger.
constexpr std::string_view signature = "gpuassay ledger 2";
constexpr int seconds_of_patience = 2;

double clock_seconds() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

flock byte_of(std::size_t process) {
  flock range{};
  range.l_type = F_WRLCK;
  range.l_start = static_cast<off_t>(process);
  range.l_len = 1;
  return range;
}

}  // namespace

// The file is sparse and starts as zeros, so only the pages that are used take memory.
struct Ledger::Pages {
  Text<32> signature;
  double started;
  pthread_mutex_t mutex;
  Tables tables;
};

class Ledger::Lock {
 public:
  explicit Lock(Pages& pages) : Lock(pages, pthread_mutex_lock(&pages.mutex)) {}
  /// Takes on the result of an attempt to lock.
  Lock(Pages& pages, int result) : pages_(pages), held_(result == 0 || result == EOWNERDEAD) {
    if (result != EOWNERDEAD) return;
    pages.tables.repair();
    pthread_mutex_consistent(&pages.mutex);
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    if (held_) pthread_mutex_unlock(&pages_.mutex);
  }

  bool is_held() const { return held_; }
  Tables* operator->() const { return &pages_.tables; }

 private:
  Pages& pages_;
  bool held_;
};

void Ledger::Unmap::operator()(Pages* pages) const {
  munmap(pages, sizeof(Pages));
}

void Ledger::map(const support::MemoryFile& file) {
  void* pages = mmap(nullptr, sizeof(Pages), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file.descriptor(), 0);
  if (pages == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot map the ledger");
  pages_.reset(static_cast<Pages*>(pages));
  madvise(pages, sizeof(Pages), MADV_DONTDUMP);
}

Ledger::Ledger(const Settings& settings) {
  const support::MemoryFile& file = created_.emplace(support::MemoryFile::create());
  if (ftruncate(file.descriptor(), sizeof(Pages)) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make room for the ledger");
  }
  map(file);
  address_ = file.address();
  presence_ = support::MemoryFile::open(address_);
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&pages_->mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
  pages_->signature = Text<32>::from(signature);
  pages_->started = clock_seconds();
  pages_->tables.totals.settings = settings;
  pages_->tables.slots.count = pages_->tables.accounts.count = 1;
}

Ledger::Ledger(const std::string& address) : address_(address), presence_(support::MemoryFile::open(address)) {
  // A mapping keeps its file open, across a fork too, so it must not be the one that bears the lock.
  const support::MemoryFile file = support::MemoryFile::open(address);
  struct stat status {};
  if (fstat(file.descriptor(), &status) == 0 && status.st_size == sizeof(Pages)) map(file);
  if (!pages_ || pages_->signature.view() != signature) {
    throw std::runtime_error(address + " is not a ledger of this release of gpuassay");
  }
}

const Settings& Ledger::settings() const {
  return pages_->tables.totals.settings;
}

double Ledger::now() const {
  return clock_seconds() - pages_->started;
}

bool Ledger::join() {
  if (process_) return true;
  try {
    if (!presence_) presence_ = support::MemoryFile::open(address_);
  } catch (const std::system_error&) {
    return false;
  }
  const int presence = presence_->descriptor();
  retire_ended();
  auto& processes = pages_->tables.processes;
  const std::size_t index =
      std::find_if(processes.begin(), processes.end(), [](const Tables::Process& other) { return !other.running; }) -
      processes.begin();
  flock range = byte_of(index);
  if (index == processes.items.size() || fcntl(presence, F_OFD_SETLK, &range) != 0) return false;
  processes.items[index] = {true, getpid(), Text<16>::from(program_invocation_short_name), 0, 0};
  processes.count = std::max(processes.count, index + 1);
  process_ = index;
  return true;
}

void Ledger::forget_parent() {
  presence_.reset();
  process_.reset();
}

void Ledger::retire_ended() {
  Tables& tables = pages_->tables;
  const int descriptor = presence_ ? presence_->descriptor() : -1;
  for (std::size_t index = 0; index < tables.processes.count; ++index) {
    if (!tables.processes.items[index].running || process_ == index) continue;
    flock range = byte_of(index);
    if (fcntl(descriptor, F_OFD_GETLK, &range) == 0 && range.l_type == F_UNLCK) tables.retire(index, now());
  }
}

Tables::Slot* Ledger::find_own(Ticket ticket) {
  Tables::Slot* slot = pages_->tables.find(ticket);
  return slot != nullptr && process_ == slot->process ? slot : nullptr;
}

// Memory of a process that has ended must cause neither a refusal nor a peak.
bool Ledger::reserve(Tables::Slot& slot) {
  if (!pages_->tables.fits(slot.allocation.device, slot.account, slot.allocation.bytes)) retire_ended();
  return pages_->tables.reserve(slot, now());
}

void Ledger::commit(Tables::Slot& slot) {
  if (pages_->tables.would_peak(slot)) retire_ended();
  pages_->tables.commit(slot, now());
}

void Ledger::announce(Api api, std::string_view problem) {
  const Lock tables(*pages_);
  const auto index = static_cast<std::size_t>(api);
  if (problem.empty()) {
    tables->totals.hooked.at(index) = true;
  } else {
    tables->totals.hook_problems.at(index) = Text<512>::from(problem);
  }
  tables->announcements.at(tables->announced % tables->announcements.size()) = {getpid(), api};
  ++std::atomic_ref(tables->announced);
}

void Ledger::note_gap(std::string_view reason) {
  const Lock tables(*pages_);
  auto& gaps = tables->totals.gaps;
  const auto text = Text<256>::from(reason);
  const bool is_known = std::ranges::any_of(gaps, [&](const auto& gap) { return gap.view() == text.view(); });
  if (!is_known && !gaps.is_full()) gaps.add(text);
}

std::optional<std::uint8_t> Ledger::device(std::string_view identity, std::string_view name, std::uint64_t real_bytes) {
  const Lock tables(*pages_);
  auto& devices = tables->totals.devices;
  const Device wanted{Text<160>::from(identity), Text<96>::from(name), real_bytes, 0, 0, 0};
  for (const Device& known : devices) {
    if (known.identity.view() == wanted.identity.view()) return &known - devices.begin();
  }
  if (devices.is_full()) return std::nullopt;
  return &devices.add(wanted) - devices.begin();
}

Ledger::Room Ledger::room(std::optional<std::uint8_t> device, std::uint16_t account, Room real) {
  const Lock tables(*pages_);
  return within_budgets(device, account, real);
}

Ledger::Room Ledger::within_budgets(std::optional<std::uint8_t> device, std::uint16_t account, Room real) {
  const Tables& tables = pages_->tables;
  const auto limit = [&](std::uint64_t budget, const std::uint64_t& claimed) {
    if (budget == 0) return;
    retire_ended();
    real = {std::min(real.total_bytes, budget), std::min(real.free_bytes, budget - std::min(budget, claimed))};
  };
  const Device unknown{};
  limit(settings().budget, (device ? tables.totals.devices.items[*device] : unknown).claimed_bytes);
  limit(tables.accounts.items[account].budget, tables.accounts.items[account].claimed_bytes);
  return real;
}

std::optional<Ticket> Ledger::request(std::optional<std::uint8_t> device, std::uint16_t account, Kind kind,
                                      std::uint64_t bytes, bool deferred) {
  const Lock tables(*pages_);
  if (!join() || !process_ || !device) {
    ++tables->totals.untracked_allocations;
    return Ticket{};
  }
  const Ticket ticket = tables->open({*process_, account, *device, kind, bytes}, now());
  Tables::Slot* slot = tables->find(ticket);
  if (slot == nullptr || deferred || reserve(*slot)) return ticket;
  tables->close(*slot, now());
  return std::nullopt;
}

Ticket Ledger::count_idle(std::optional<std::uint8_t> device, std::uint16_t account, Kind kind, std::uint64_t bytes) {
  const Lock tables(*pages_);
  const std::uint64_t kept = within_budgets(device, account, {bytes, bytes}).free_bytes;
  if (kept == 0) return {};
  if (!join() || !process_ || !device) {
    ++tables->totals.untracked_allocations;
    return {};
  }
  const Ticket ticket = tables->open({*process_, account, *device, kind, kept}, now());
  if (Tables::Slot* slot = tables->find(ticket); slot != nullptr && reserve(*slot)) commit(*slot);
  return ticket;
}

void Ledger::grant(Ticket ticket, std::uint64_t bytes) {
  const Lock tables(*pages_);
  Tables::Slot* slot = find_own(ticket);
  if (slot == nullptr) return;
  tables->grant(*slot, bytes);
  if (slot->state == Tables::State::reserved) commit(*slot);
}

bool Ledger::use(Ticket ticket) {
  const Lock tables(*pages_);
  Tables::Slot* slot = find_own(ticket);
  if (slot == nullptr) return true;
  if (slot->state == Tables::State::refused) tables->record_retry(*slot);
  if (slot->state == Tables::State::deferred && reserve(*slot)) commit(*slot);
  return slot->state != Tables::State::refused;
}

void Ledger::record_shortage(Ticket ticket) {
  const Lock tables(*pages_);
  if (const Tables::Slot* slot = find_own(ticket)) tables->record_failure(*slot, Cause::driver, now());
}

void Ledger::record_unspecified_shortage(std::optional<std::uint8_t> device, std::uint16_t account) {
  const Ticket ticket = request(device, account, Kind::unspecified, 0, true).value_or(Ticket{});
  record_shortage(ticket);
  release(ticket);
}

void Ledger::leave_to_driver(Ticket ticket) {
  const Lock tables(*pages_);
  if (Tables::Slot* slot = find_own(ticket)) tables->leave_to_driver(*slot);
}

void Ledger::release(Ticket ticket) {
  const Lock tables(*pages_);
  if (Tables::Slot* slot = find_own(ticket)) tables->close(*slot, now());
}

void Ledger::abandon(std::span<const Ticket> tickets) {
  const Lock tables(*pages_);
  std::vector<Tables::Slot*> slots;
  for (const Ticket ticket : tickets) {
    if (Tables::Slot* slot = find_own(ticket)) slots.push_back(slot);
  }
  tables->abandon(slots, now());
}

std::optional<std::uint16_t> Ledger::open_account() {
  const Lock tables(*pages_);
  if (tables->accounts.is_full()) return std::nullopt;
  return tables->accounts.count++;
}

std::uint32_t Ledger::mark(std::uint16_t account) {
  const Lock tables(*pages_);
  retire_ended();
  Account& figures = tables->accounts.items[account];
  figures.peak_bytes = figures.live_bytes;
  figures.leftover_bytes = figures.allocations = figures.failed_allocations = 0;
  return figures.mark = ++tables->marks;
}

void Ledger::set_budget(std::uint16_t account, std::uint64_t bytes) {
  const Lock tables(*pages_);
  tables->accounts.items[account].budget = bytes;
}

Account Ledger::figures(std::uint16_t account) {
  const Lock tables(*pages_);
  retire_ended();
  return tables->accounts.items[account];
}

void Ledger::tidy() {
  const Lock tables(*pages_, pthread_mutex_trylock(&pages_->mutex));
  if (tables.is_held()) retire_ended();
}

std::vector<Announcement> Ledger::take_announcements() {
  Tables& tables = pages_->tables;
  std::vector<Announcement> taken;
  for (const std::uint64_t end = std::atomic_ref(tables.announced); announcements_taken_ < end;) {
    taken.push_back(tables.announcements.at(announcements_taken_++ % tables.announcements.size()));
  }
  return taken;
}

Reading Ledger::read() {
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += seconds_of_patience;
  const Lock tables(*pages_, pthread_mutex_timedlock(&pages_->mutex, &deadline));
  if (tables.is_held()) retire_ended();
  return tables->read(now());
}

}  // namespace gpuassay::watch
