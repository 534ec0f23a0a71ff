#pragma once

// Opening a history, whichever release wrote it.

#include <string>
#include <string_view>
#include <vector>

#include "history/sqlite.hpp"

namespace gpuassay::history {

/// SQL scripts, of which the Nth turns schema N-1 into schema N. An empty file has schema 0.
using Migrations = std::vector<std::string_view>;

const Migrations& released_migrations();

enum class IfAbsent : std::uint8_t { refuse, create };

/// Opens a history and applies the migrations that it lacks, all or none. A file of another program or of a later
/// release is a UsageError.
Database open_history(const std::string& file, IfAbsent if_absent,
                      const Migrations& migrations = released_migrations());

/// A UsageError if a later release has migrated the history since it was opened.
void require_known_schema(Database& database);

}  // namespace gpuassay::history
