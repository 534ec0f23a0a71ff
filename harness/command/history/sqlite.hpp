#pragma once

// SQLite with RAII and exceptions. Values are only ever bound, never spliced into a statement.

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace gpuassay::history {

/// The text of an SQL file that the build embedded, by its file name.
std::string_view embedded(std::string_view name);

class Database;

/// The rows of a statement that is running. It must be destroyed before that statement runs again.
class Rows {
 public:
  Rows(const Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows();

  /// Moves to the next row, if there is one.
  bool next();
  std::int64_t integer(int column) const;
  double real(int column) const;
  /// Valid until the next row.
  std::string_view view(int column) const;
  std::string text(int column) const { return std::string(view(column)); }

 private:
  const Database& database_;
  sqlite3_stmt* statement_;
};

class Database {
 public:
  Database(std::string file, bool create);

  const std::string& file() const { return file_; }
  void execute_script(const std::string& statements) const;

  /// Starts the statement of that name in queries.sql.
  template <class... Values>
  Rows query(std::string_view name, const Values&... values) {
    sqlite3_stmt* statement = prepare(name);
    [[maybe_unused]] int place = 0;
    (bind(statement, ++place, values), ...);
    return {*this, statement};
  }

  /// Runs such a statement, and gives the number of rows that it changed.
  template <class... Values>
  int change(std::string_view name, const Values&... values) {
    query(name, values...).next();
    return changes();
  }

  std::int64_t last_row_id() const;

  /// Throws for a status that is not success: a UsageError if the file is at fault.
  void check(int status) const;

 private:
  struct Release {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepare(std::string_view name);
  int changes() const;
  void bind(sqlite3_stmt* statement, int place, std::string_view value) const;
  void bind(sqlite3_stmt* statement, int place, double value) const;
  void bind_integer(sqlite3_stmt* statement, int place, std::int64_t value) const;
  void bind(sqlite3_stmt* statement, int place, std::integral auto value) const {
    bind_integer(statement, place, static_cast<std::int64_t>(value));
  }

  std::string file_;
  std::unique_ptr<sqlite3, Release> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Release>, std::less<>> statements_;
};

/// All or nothing: it is rolled back unless it is committed.
class Transaction {
 public:
  enum class Access : std::uint8_t { read, write };

  Transaction(const Database& database, Access access);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  const Database* database_;
};

}  // namespace gpuassay::history
