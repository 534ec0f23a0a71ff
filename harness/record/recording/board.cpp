#include "recording/board.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include <cstring>
#include <system_error>

namespace gpuassay::recording {
namespace {

constexpr std::uint64_t board_bytes = 128 * MiB;
constexpr std::uint64_t page_bytes = 64 * KiB;
// The program may have files of its own to write.
constexpr std::uint64_t spared_disk_bytes = 64 * MiB;
constexpr std::size_t most_probes = 64;

struct Counter {
  std::atomic<Key> key;
  std::atomic<std::uint64_t> count;
};

/// What comes before each entry of the journal.
struct Stamp {
  std::atomic<std::uint32_t> bytes;
  std::atomic<std::uint32_t> is_whole;
};

std::uint64_t rounded_up(std::uint64_t bytes, std::uint64_t step) {
  return (bytes + step - 1) / step * step;
}

// To pass it would raise SIGXFSZ.
std::uint64_t largest_file() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

std::shared_ptr<char> map_range(int descriptor, Range range) {
  void* const start =
      mmap(nullptr, range.bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, static_cast<off_t>(range.start));
  if (start == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot map the recording");
  madvise(start, range.bytes(), MADV_DONTDUMP);
  return {static_cast<char*>(start), [range](char* mapped) { munmap(mapped, range.bytes()); }};
}

}  // namespace

struct Board::Tables {
  Limits limits;
  std::array<char, 64> spool;
  std::atomic<std::uint64_t> spooled_bytes;  ///< Without the gaps between blocks, which take no room.
  std::atomic<std::uint64_t> spool_end;
  std::atomic<std::uint64_t> journal_bytes;
  std::atomic<std::uint64_t> launches;
  std::atomic<std::uint64_t> keys;
  std::atomic<std::uint64_t> processes;
  std::atomic<std::uint64_t> losses;
  std::array<Activity, 1024> activities;
  std::array<Counter, 1 << 17> counters;
};

Board::Board(const Limits& limits, const std::filesystem::path& folder)
    : file_(support::MemoryFile::create()), spool_(support::MemoryFile::create_in(folder)), address_(file_->address()) {
  const std::uint64_t bytes = std::min(board_bytes, largest_file());
  if (bytes <= sizeof(Tables)) errno = EFBIG;
  if (bytes <= sizeof(Tables) || ftruncate(file_->descriptor(), static_cast<off_t>(bytes)) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make room for the recording");
  map(*file_);
  tables_->limits = limits;
  spool().address().copy(tables_->spool.data(), tables_->spool.size() - 1);
}

Board::Board(const std::string& address) : address_(address) {
  map(support::MemoryFile::open(address));
}

void Board::map(const support::MemoryFile& file) {
  bytes_ = lseek(file.descriptor(), 0, SEEK_END);
  if (bytes_ <= sizeof(Tables)) throw std::system_error(EINVAL, std::generic_category(), address_ + " is no recording");
  memory_ = map_range(file.descriptor(), {0, bytes_});
  tables_ = reinterpret_cast<Tables*>(memory_.get());
}

const support::MemoryFile& Board::spool() const {
  if (!spool_) throw std::logic_error("only the process that made a board reads its spool");
  return *spool_;
}

const Limits& Board::limits() const {
  return tables_->limits;
}

std::atomic<std::uint64_t>& Board::counter(Key key) const {
  for (std::size_t probe = 0; probe < most_probes; ++probe) {
    Counter& counter = tables_->counters[(key / 2 + probe) % tables_->counters.size()];
    Key found = counter.key;
    if (found == key || (found == 0 && (counter.key.compare_exchange_strong(found, key) || found == key)))
      return counter.count;
  }
  ++tables_->losses;
  static std::atomic<std::uint64_t> overflow = (std::uint64_t{1} << 40) + 1;
  return overflow;
}

std::atomic<std::uint64_t>& Board::launches() const {
  return tables_->launches;
}

Key Board::new_key() const {
  return ++tables_->keys;
}

Activity& Board::new_activity() const {
  return tables_->activities[tables_->processes++ % tables_->activities.size()];
}

std::vector<const Activity*> Board::activities() const {
  std::vector<const Activity*> all;
  for (std::size_t place = 0; place < std::min<std::size_t>(tables_->processes, tables_->activities.size()); ++place) {
    all.push_back(&tables_->activities[place]);
  }
  return all;
}

bool Board::add(const Entry& entry) const {
  const std::string bytes = encode(entry);
  const std::uint64_t room = sizeof(Stamp) + rounded_up(bytes.size(), sizeof(Stamp));
  std::uint64_t start = tables_->journal_bytes;
  do {
    if (sizeof(Tables) + start + room > bytes_) {
      ++tables_->losses;
      return false;
    }
  } while (!tables_->journal_bytes.compare_exchange_weak(start, start + room));
  auto* const stamp = reinterpret_cast<Stamp*>(memory_.get() + sizeof(Tables) + start);
  stamp->bytes = bytes.size();
  bytes.copy(reinterpret_cast<char*>(stamp + 1), bytes.size());
  stamp->is_whole = 1;
  return true;
}

std::vector<Entry> Board::read_entries(bool is_last) {
  std::vector<Entry> entries;
  // A program with a stray pointer may have written anything here.
  const std::uint64_t end = std::min<std::uint64_t>(tables_->journal_bytes, bytes_ - sizeof(Tables));
  while (read_bytes_ + sizeof(Stamp) <= end) {
    const auto* const stamp = reinterpret_cast<const Stamp*>(memory_.get() + sizeof(Tables) + read_bytes_);
    const bool is_whole = stamp->is_whole == 1;
    if (!is_whole && !is_last) break;
    const std::uint64_t bytes = std::min<std::uint64_t>(stamp->bytes, end - read_bytes_ - sizeof(Stamp));
    read_bytes_ += sizeof(Stamp) + rounded_up(bytes, sizeof(Stamp));
    try {
      if (is_whole) entries.push_back(decode({reinterpret_cast<const char*>(stamp + 1), bytes}));
    } catch (const std::exception&) {
      ++tables_->losses;
    }
  }
  return entries;
}

std::uint64_t Board::losses() const {
  return tables_->losses;
}

// The spool is opened each time, since a program may close or reuse any descriptor.
Block Board::reserve(std::uint64_t bytes, bool has_priority) const {
  const std::uint64_t limit = limits().disk_bytes;
  if (bytes > limit / 2) throw std::runtime_error("its memory would take over half of --max-disk");
  if (tables_->spooled_bytes.fetch_add(bytes) + bytes > (has_priority ? limit : limit / 2)) {
    tables_->spooled_bytes -= bytes;
    throw std::runtime_error("the recording had reached --max-disk");
  }
  const std::uint64_t start = tables_->spool_end.fetch_add(rounded_up(bytes, page_bytes));
  const Range range{start, start + bytes};
  const support::MemoryFile spool = support::MemoryFile::open(tables_->spool.data());
  struct statvfs disk {};
  const bool is_tight =
      fstatvfs(spool.descriptor(), &disk) == 0 && disk.f_blocks > 0 &&
      disk.f_bavail * disk.f_frsize < bytes + std::min(spared_disk_bytes, disk.f_blocks * disk.f_frsize / 4);
  // A mapped page that the disk has no room for would raise SIGBUS.
  if (is_tight || range.end > largest_file() ||
      posix_fallocate(spool.descriptor(), static_cast<off_t>(start), static_cast<off_t>(bytes)) != 0) {
    tables_->spooled_bytes -= bytes;
    throw std::runtime_error("the disk had no room for it");
  }
  return {range, map_range(spool.descriptor(), range)};
}

launch::Bytes Board::read(Range range) const {
  launch::Bytes bytes(range.bytes(), '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pread(spool().descriptor(), &bytes[done], bytes.size() - done, static_cast<off_t>(range.start + done));
    if (count <= 0) throw std::runtime_error("the recording cannot be read");
    done += count;
  }
  return bytes;
}

void Board::discard(Range range) const {
  fallocate(spool().descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(range.start),
            static_cast<off_t>(range.bytes()));
}

}  // namespace gpuassay::recording
