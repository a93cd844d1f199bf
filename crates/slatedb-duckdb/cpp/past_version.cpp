#include "past_version.hpp"

#include "request_log.hpp"
#include "table.hpp"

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

optional_ptr<SlateTable> PastVersion::FindTable(ClientContext &context, const string &schema, const string &name) {
	optional_ptr<SlateTable> found;
	const auto wanted = Text(name);
	Call(slate_tables, Raw(), Text(schema), &wanted, Visit<slate_table>([&](const slate_table &table) {
		     auto &parent = catalog.SchemaEntry(ToString(table.definition->schema));
		     auto entry = SlateTable::FromStored(context, parent, table);
		     entry->past = this;
		     const lock_guard<mutex> guard(lock);
		     found = tables_by_id.emplace(table.id, std::move(entry)).first->second.get();
	     }));
	return found;
}

} // namespace slatedb
