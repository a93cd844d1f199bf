#include "catalog/past_version.hpp"

#include "catalog/table.hpp"
#include "request_log.hpp"

namespace slatedb {

PastVersion::PastVersion(SlateCatalog &catalog, ConnectionState &connection, const Moment &moment) : catalog(catalog) {
	const RequestLogging logging(catalog);
	const auto at = moment.View();
	slate_txn *begun = nullptr;
	connection.CheckRead(Try(slate_txn_begin_at, catalog.Store(), &at, connection.Probe(), &begun, &number));
	txn.reset(begun);
}

optional_ptr<SlateSchema> PastVersion::FindSchema(const string &name) {
	return catalog.FindSchema(Raw(), name);
}

optional_ptr<CatalogEntry> PastVersion::FindRelation(ClientContext &context, const string &schema, const string &name) {
	optional_ptr<CatalogEntry> found;
	const auto wanted = Text(name);
	Call(slate_entries, Raw(), Text(schema), SLATE_TABLE, &wanted, Visit<slate_entry>([&](const slate_entry &stored) {
		     auto entry = MakeEntry(context, catalog.SchemaEntry(ToString(stored.name.schema)), stored);
		     if (stored.table) {
			     entry->Cast<SlateTable>().past = this;
		     }
		     const lock_guard<mutex> guard(lock);
		     found = entries_by_id.emplace(stored.id, std::move(entry)).first->second.get();
	     }));
	return found;
}

} // namespace slatedb
