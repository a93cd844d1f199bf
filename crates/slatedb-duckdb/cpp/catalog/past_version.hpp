// An earlier version of the table store, as AT reads it. It lasts as long as the transaction that asked for it.
#pragma once

#include "arguments.hpp"
#include "catalog/catalog.hpp"
#include "ducklake/connection_state.hpp"

namespace slatedb {

class PastVersion {
public:
	PastVersion(SlateCatalog &catalog, ConnectionState &connection, const Moment &moment);

	const slate_txn *Raw() const {
		return txn.get();
	}
	uint64_t Number() const {
		return number;
	}
	optional_ptr<SlateSchema> FindSchema(const string &name);
	//! A table or a view.
	optional_ptr<CatalogEntry> FindRelation(ClientContext &context, const string &schema, const string &name);

private:
	SlateCatalog &catalog;
	Handle<slate_txn, slate_txn_free> txn;
	uint64_t number = 0;

	// Unlike the catalog's entries, these know their version.
	mutex lock;
	unordered_map<uint64_t, shared_ptr<StandardEntry>> entries_by_id;
};

} // namespace slatedb
