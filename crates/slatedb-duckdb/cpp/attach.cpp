// ATTACH.
#include "catalog.hpp"
#include "connection_state.hpp"
#include "credentials.hpp"
#include "extension.hpp"
#include "transaction.hpp"

#include "duckdb/common/file_system.hpp"
#include "duckdb/main/attached_database.hpp"
#include "duckdb/main/database.hpp"
#include "duckdb/parallel/task_scheduler.hpp"
#include "duckdb/parser/parsed_data/attach_info.hpp"
#include "duckdb/storage/storage_extension.hpp"

#include <unistd.h>

namespace slatedb {
namespace {

//! The store is not reached through DuckDB's file systems, so their sandbox is applied here.
void CheckAccess(ClientContext &context, const string &url) {
	if (!DBConfig::GetConfig(context).CanAccessFile(url, FileType::FILE_TYPE_DIR) ||
	    FileSystem::GetFileSystem(context).IsDisabledForPath(url)) {
		throw PermissionException("Cannot attach this SlateDB database: file system operations are disabled by "
		                          "configuration");
	}
}

//! The sandbox judges the place that will be opened, and speaks first, as a refusal may tell what a folder holds.
string Locate(ClientContext &context, const string &typed) {
	const auto expanded = FileSystem::GetFileSystem(context).ExpandPath(typed);
	auto url = expanded;
	const auto located =
	    Try(slate_locate, Text(typed), Text(expanded), Visit<slate_text>([&](slate_text text) { url = ToString(text); }));
	CheckAccess(context, url);
	located.Check();
	return url;
}

//! With TYPE given too, DuckDB leaves `slatedb:` on. `rw:` has done its work by now, which is to keep DuckDB from taking
//! the path for a remote one, and so read-only. It stays where it begins the name of a folder that holds a database.
string WithoutPrefixes(string path) {
	for (const string &prefix : {string(SlateCatalog::TYPE) + ":", string("rw:")}) {
		if (StringUtil::CIEquals(path.substr(0, prefix.size()), prefix) &&
		    access((path + "/manifest").c_str(), F_OK) != 0) {
			path.erase(0, prefix.size());
		}
	}
	return path;
}

unique_ptr<Catalog> Attach(optional_ptr<StorageExtensionInfo>, ClientContext &context, AttachedDatabase &db,
                           const string &name, AttachInfo &info, AttachOptions &options) {
	const auto url = Locate(context, WithoutPrefixes(info.path));

	NamedTexts given;
	for (auto &[name, value] : options.options) {
		const auto is_interval = !value.IsNull() && value.type() == LogicalType::INTERVAL;
		given[StringUtil::Lower(name)] =
		    is_interval ? to_string(Interval::GetMicro(IntervalValue::Get(value))) + "us" : value.ToString();
	}
	auto credentials = make_shared_ptr<Credentials>(context, name, info.path, url, given["secret"]);
	const auto found = credentials->LookUp(context);
	given.erase("secret");

	const auto option_list = AsSettings(given);
	const auto found_list = AsSettings(found);
	const auto threads = size_t(TaskScheduler::GetScheduler(context).NumberOfThreads());
	const slate_attach attach {Text(url), options.access_mode == AccessMode::READ_ONLY, threads, Slice(option_list),
	                           Slice(found_list), Credentials::Lend(credentials),
	                           ConnectionState::Get(context).IsDuckLakes()};
	return make_uniq<SlateCatalog>(db, context, info.path, attach);
}

} // namespace

void RegisterStorage(DatabaseInstance &db) {
	SessionSettings::Register(db);
	auto storage = make_shared_ptr<StorageExtension>();
	storage->attach = Attach;
	storage->create_transaction_manager = [](optional_ptr<StorageExtensionInfo>, AttachedDatabase &attached,
	                                         Catalog &catalog) -> unique_ptr<TransactionManager> {
		return make_uniq<SlateTransactionManager>(attached, catalog.Cast<SlateCatalog>());
	};
	StorageExtension::Register(db.config, SlateCatalog::TYPE, std::move(storage));
}

} // namespace slatedb
