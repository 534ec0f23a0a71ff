#include "history/schema.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "support/errors.hpp"

namespace gpuassay::history {
namespace {

using support::UsageError;

// "GPUA", in the file's header.
constexpr std::int64_t application_id = 0x47505541;

std::size_t version_of(Database& database, std::size_t newest) {
  Rows header = database.query("header");
  header.next();
  const std::int64_t version = header.integer(1);
  const bool is_blank = header.integer(0) == 0 && version == 0 && header.integer(2) == 0;
  if (!is_blank && (header.integer(0) != application_id || version < 1)) {
    throw UsageError(database.file() + " is not a gpuassay history: it is another program's database");
  }
  if (static_cast<std::size_t>(version) > newest) {
    throw UsageError(fmt::format("{} has schema {}, and this gpuassay knows up to {}; use a later release",
                                 database.file(), version, newest));
  }
  return version;
}

void migrate(Database& database, const Migrations& migrations) {
  Transaction transaction(database, Transaction::Access::write);
  // Another process may have done it while this one waited for the lock.
  for (std::size_t version = version_of(database, migrations.size()); version < migrations.size(); ++version) {
    database.execute_script(std::string(migrations[version]));
  }
  database.execute_script(
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, migrations.size()));
  transaction.commit();
}

}  // namespace

const Migrations& released_migrations() {
  static const Migrations all{embedded("migration_1.sql"), embedded("migration_2.sql"), embedded("migration_3.sql"),
                              embedded("migration_4.sql")};
  return all;
}

Database open_history(const std::string& file, IfAbsent if_absent, const Migrations& migrations) {
  std::error_code error;
  if (if_absent == IfAbsent::create) {
    std::filesystem::create_directories(std::filesystem::path(file).parent_path(), error);
  } else if (!std::filesystem::exists(file, error) && !error) {
    throw UsageError("there is no history at " + file + "; `gpuassay history add` starts one");
  }
  // SQLite takes a file of one byte for an empty database.
  if (std::filesystem::file_size(file, error) == 1) {
    throw UsageError(file + " is not a gpuassay history: it is not an SQLite database");
  }
  Database database(file, if_absent == IfAbsent::create);
  // SQLite changes a table by copying and dropping it. With foreign keys on, that would delete all that refers to it.
  database.execute_script("PRAGMA foreign_keys = OFF");
  if (version_of(database, migrations.size()) < migrations.size()) migrate(database, migrations);
  database.execute_script("PRAGMA foreign_keys = ON");
  return database;
}

void require_known_schema(Database& database) {
  version_of(database, released_migrations().size());
}

}  // namespace gpuassay::history
