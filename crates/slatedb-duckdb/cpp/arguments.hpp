// What users give to ATTACH, to AT and to our functions, in the forms that the Rust half takes.
#pragma once

#include "bridge.hpp"

#include <tuple>

namespace slatedb {

string ArgumentText(const Value &value);

//! The folder or URL that a path names. If DuckDB's sandbox forbids it, the error says "Cannot" and then `doing`.
string Locate(ClientContext &context, const string &path, const char *doing);

//! A VERSION or a TIMESTAMP.
struct Moment {
	static bool IsUnit(const string &name);
	static Moment Of(ClientContext &context, const string &unit, const Value &value);
	static Moment OfVersion(uint64_t version) {
		return {false, 0, to_string(version)};
	}

	slate_moment View() const {
		return {is_time, micros, Text(version)};
	}
	bool operator<(const Moment &other) const {
		return std::tie(is_time, micros, version) < std::tie(other.is_time, other.micros, other.version);
	}

	bool is_time;
	int64_t micros;
	string version;
};

} // namespace slatedb
