#include "history/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cstring>

#include "support/errors.hpp"

namespace gpuassay::history {
namespace {

constexpr int patience_minutes = 10;

}  // namespace

Rows::~Rows() {
  sqlite3_reset(statement_);
}

bool Rows::next() {
  const int status = sqlite3_step(statement_);
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_.check(status);
  return status == SQLITE_ROW;
}

std::int64_t Rows::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

double Rows::real(int column) const {
  return sqlite3_column_double(statement_, column);
}

std::string_view Rows::view(int column) const {
  const unsigned char* text = sqlite3_column_text(statement_, column);
  if (text == nullptr) return {};
  return {reinterpret_cast<const char*>(text), static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Database::Release::operator()(sqlite3* connection) const {
  sqlite3_close_v2(connection);
}

void Database::Release::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

Database::Database(std::string file, bool create) : file_(std::move(file)) {
  // To SQLite, ":memory:" and "file:..." are not the names of files.
  const std::string path = file_.starts_with('/') ? file_ : "./" + file_;
  sqlite3* connection = nullptr;
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
  const int status = sqlite3_open_v2(path.c_str(), &connection, flags, nullptr);
  connection_.reset(connection);
  check(status);
  sqlite3_busy_timeout(connection, patience_minutes * 60 * 1000);
}

void Database::execute_script(const std::string& statements) const {
  check(sqlite3_exec(connection_.get(), statements.c_str(), nullptr, nullptr, nullptr));
}

std::int64_t Database::last_row_id() const {
  return sqlite3_last_insert_rowid(connection_.get());
}

int Database::changes() const {
  return sqlite3_changes(connection_.get());
}

void Database::check(int status) const {
  const int cause = sqlite3_system_errno(connection_.get());
  switch (status) {
    case SQLITE_OK:
      return;
    case SQLITE_NOTADB:
      throw support::UsageError(file_ + " is not a gpuassay history: it is not an SQLite database");
    case SQLITE_CORRUPT:
      throw support::UsageError(file_ + " is damaged or cut off; restore it, or add the reports to a new history");
    case SQLITE_CANTOPEN:
      throw support::UsageError(fmt::format("cannot open the history {}: {}", file_, std::strerror(cause)));
    case SQLITE_READONLY:
      throw support::UsageError(fmt::format("cannot write the history {}: it or its folder is read-only", file_));
    case SQLITE_BUSY:
      throw std::runtime_error(
          fmt::format("another program has kept {} locked for {} minutes", file_, patience_minutes));
    default:
      throw std::runtime_error(fmt::format("{}: {}", file_, sqlite3_errmsg(connection_.get())));
  }
}

sqlite3_stmt* Database::prepare(std::string_view name) {
  if (const auto found = statements_.find(name); found != statements_.end()) return found->second.get();
  std::string_view text = embedded("queries.sql");
  text = text.substr(text.find(fmt::format("-- name: {}\n", name)));
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(connection_.get(), text.data(), static_cast<int>(text.size()), &statement, nullptr));
  statements_[std::string(name)].reset(statement);
  return statement;
}

void Database::bind(sqlite3_stmt* statement, int place, std::string_view value) const {
  // A null pointer would bind NULL.
  const std::string_view text = value.empty() ? "" : value;
  check(sqlite3_bind_text64(statement, place, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Database::bind(sqlite3_stmt* statement, int place, double value) const {
  check(sqlite3_bind_double(statement, place, value));
}

void Database::bind_integer(sqlite3_stmt* statement, int place, std::int64_t value) const {
  check(sqlite3_bind_int64(statement, place, value));
}

Transaction::Transaction(const Database& database, Access access) : database_(&database) {
  // A writer takes its lock at once, since SQLite does not wait to turn a reader's into one.
  database.execute_script(access == Access::write ? "BEGIN IMMEDIATE" : "BEGIN");
}

Transaction::~Transaction() {
  try {
    if (database_ != nullptr) database_->execute_script("ROLLBACK");
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): after a full disk SQLite has rolled back already.
  }
}

void Transaction::commit() {
  database_->execute_script("COMMIT");
  database_ = nullptr;
}

}  // namespace gpuassay::history
