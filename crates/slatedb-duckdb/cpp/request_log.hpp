// A store's requests in DuckDB's log.
#pragma once

#include "bridge.hpp"

namespace slatedb {

class SlateCatalog;

//! Stands around work that may ask the store. The store's threads never call DuckDB, so requests wait in a buffer until
//! the next of these begins or ends.
class RequestLogging {
public:
	static void Register(DatabaseInstance &db);
	static bool IsOn(DatabaseInstance &db);

	explicit RequestLogging(SlateCatalog &catalog) : catalog(catalog) {
		Drain();
	}
	~RequestLogging() {
		Drain();
	}

private:
	void Drain() noexcept;

	SlateCatalog &catalog;
};

} // namespace slatedb
