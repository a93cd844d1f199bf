#include "arguments.hpp"

#include "catalog/catalog.hpp"

#include "duckdb/common/file_system.hpp"
#include "duckdb/main/config.hpp"

#include <unistd.h>

namespace slatedb {
namespace {

//! The store is not reached through DuckDB's file systems, so their sandbox is applied here.
void CheckAccess(ClientContext &context, const string &url, const char *doing) {
	if (!DBConfig::GetConfig(context).CanAccessFile(url, FileType::FILE_TYPE_DIR) ||
	    FileSystem::GetFileSystem(context).IsDisabledForPath(url)) {
		throw PermissionException("Cannot %s: file system operations are disabled by configuration", doing);
	}
}

//! With TYPE given too, DuckDB leaves `slatedb:` on. `rw:` has done its work by now, which is to keep DuckDB from
//! taking the path for a remote one, and so read-only. It stays where it begins the name of a folder that holds a
//! database.
string WithoutPrefixes(string path) {
	for (const string &prefix : {string(SlateCatalog::TYPE) + ":", string("rw:")}) {
		if (StringUtil::CIEquals(path.substr(0, prefix.size()), prefix) &&
		    access((path + "/manifest").c_str(), F_OK) != 0) {
			path.erase(0, prefix.size());
		}
	}
	return path;
}

} // namespace

string ArgumentText(const Value &value) {
	const auto is_interval = !value.IsNull() && value.type() == LogicalType::INTERVAL;
	return is_interval ? to_string(Interval::GetMicro(IntervalValue::Get(value))) + "us" : value.ToString();
}

// The sandbox judges the place that will be opened, and speaks first, as a refusal may tell what a folder holds.
string Locate(ClientContext &context, const string &path, const char *doing) {
	const auto typed = WithoutPrefixes(path);
	const auto expanded = FileSystem::GetFileSystem(context).ExpandPath(typed);
	auto url = expanded;
	const auto located = Try(slate_locate, Text(typed), Text(expanded),
	                         Visit<slate_text>([&](slate_text text) { url = ToString(text); }));
	CheckAccess(context, url, doing);
	located.Check();
	return url;
}

bool Moment::IsUnit(const string &name) {
	return StringUtil::CIEquals(name, "version") || StringUtil::CIEquals(name, "timestamp");
}

Moment Moment::Of(ClientContext &context, const string &unit, const Value &value) {
	if (StringUtil::CIEquals(unit, "version")) {
		return {false, 0, value.ToString()};
	}
	// With ICU loaded, the cast of a bad text gives NULL.
	const auto time = value.type().IsNumeric() ? Value() : value.CastAs(context, LogicalType::TIMESTAMP_TZ);
	if (time.IsNull()) {
		throw InvalidInputException("TIMESTAMP must be a time such as '2030-01-31 12:00:00+00', not %s",
		                            value.ToSQLString());
	}
	return {true, TimestampTZValue::Get(time).value, ""};
}

} // namespace slatedb
