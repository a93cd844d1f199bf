#include "request_log.hpp"

#include "catalog/catalog.hpp"

#include "duckdb/logging/log_manager.hpp"
#include "duckdb/logging/log_type.hpp"
#include "duckdb/logging/logger.hpp"
#include "duckdb/main/database.hpp"

namespace slatedb {
namespace {

constexpr const char *LOG_TYPE = "SlateDB";
constexpr LogLevel LOG_LEVEL = LogLevel::LOG_DEBUG;

} // namespace

void RequestLogging::Register(DatabaseInstance &db) {
	const auto fields = LogicalType::STRUCT({{Identifier("store"), LogicalType::VARCHAR},
	                                         {Identifier("method"), LogicalType::VARCHAR},
	                                         {Identifier("path"), LogicalType::VARCHAR},
	                                         {Identifier("bytes"), LogicalType::BIGINT},
	                                         {Identifier("started"), LogicalType::TIMESTAMP_TZ},
	                                         {Identifier("duration_ms"), LogicalType::DOUBLE},
	                                         {Identifier("outcome"), LogicalType::VARCHAR}});
	db.GetLogManager().RegisterLogType(make_uniq<LogType>(string(LOG_TYPE), LOG_LEVEL, fields));
}

bool RequestLogging::IsOn(DatabaseInstance &db) {
	return Logger::Get(db).ShouldLog(LOG_TYPE, LOG_LEVEL);
}

void RequestLogging::Drain() noexcept {
	try {
		auto &db = catalog.GetDatabase();
		const auto on = IsOn(db);
		if (catalog.logs_requests.exchange(on) || on) {
			Call(slate_store_log, catalog.Store(), on, Visit<slate_text>([&](slate_text entry) {
				     DUCKDB_LOG_INTERNAL(db, LOG_TYPE, LOG_LEVEL, ToString(entry));
			     }));
		}
	} catch (...) { // NOLINT: a log that cannot be written must not fail a commit that has landed
	}
}

} // namespace slatedb
